# An emoray cluster on machines of your own. docs/cluster.md says what each needs.
# Fill in the values that begin with YOUR_.

cluster_name: emoray-local
auth_mode: token

provider:
  type: local
  head_ip: YOUR_HEAD_IP
  # As many as you have, with commas between.
  worker_ips: [YOUR_WORKER_IP]

auth:
  ssh_user: YOUR_USER
  # `ray up` copies it to the head, which starts the workers. Make one for this alone.
  ssh_private_key: YOUR_SSH_KEY

# This fails early on a machine whose ~/.bashrc does not put emoray on PATH.
setup_commands:
  - emoray --version

head_start_ray_commands:
  - ray stop
  # The dashboard, which also takes jobs, is reached only through `ray dashboard`'s SSH tunnel.
  # The newer autoscaler started only one of two such workers.
  # Add --num-cpus=0 --num-gpus=0 to keep training off the head.
  - >-
    RAY_enable_autoscaler_v2=0 ray start --head --node-ip-address=YOUR_HEAD_IP --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
