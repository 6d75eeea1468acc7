# An emoray cluster on AWS. docs/aws.md goes from `ray up cluster.yaml` to `ray down`.
# Fill in the values that begin with YOUR_.

cluster_name: emoray
auth_mode: token
max_workers: 8
upscaling_speed: 8.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b,us-west-2c
  # The security group that Ray makes lets in only SSH, so HAProxy's counter ports, 8404 and 9101,
  # stay private. For the endpoint, open port 8000 alone, and only to your load balancer.
  # End idle nodes. Stopped ones would keep their disks, and be paid for.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  # Built from the Dockerfile. Give each build a new tag, so that all nodes run the same code.
  image: YOUR_REGISTRY/emoray:0.4.0
  container_name: emoray
  pull_before_run: true
  run_options:
    - --ulimit nofile=65536:65536
    # For the endpoint: a file with the line EMORAY_API_KEY=..., which `initialization_commands`
    # fetches from your secret store.
    # - --env-file /etc/emoray.env

head_node_type: head
available_node_types:
  head:
    # Runs the driver and Ray Train's controllers, and no training.
    resources: {CPU: 0}
    node_config:
      InstanceType: r6i.2xlarge
      ImageId: &image YOUR_AMI
      IamInstanceProfile: {Name: YOUR_HEAD_PROFILE}
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 300, VolumeType: gp3, Encrypted: true}

  # The image's torch needs driver 580 or later, and compute capability 7.5 or later: g4dn, g5, g6,
  # p4d and p5 will do, and p3 will not.
  four-gpus:
    min_workers: 0
    max_workers: 6
    resources: {CPU: 48, GPU: 4, memory: 137438953472, "accelerator_type:A10G": 1}
    node_config: &worker
      InstanceType: g5.12xlarge
      ImageId: *image
      IamInstanceProfile: {Name: YOUR_WORKER_PROFILE}
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk
      # Remove this for on-demand nodes.
      InstanceMarketOptions: {MarketType: spot}

  eight-gpus:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 192, GPU: 8, memory: 549755813888, "accelerator_type:A10G": 1}
    node_config:
      <<: *worker
      InstanceType: g5.48xlarge

# Run on each machine before the image is pulled. This logs in to ECR, by the node's role.
initialization_commands:
  - >-
    registry=YOUR_REGISTRY;
    aws ecr get-login-password --region $(echo $registry | cut -d. -f4)
    | docker login --username AWS --password-stdin $registry

# The image holds everything. Ray's defaults would install a nightly build.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  # The dashboard, which also takes jobs, is reached only through `ray dashboard`'s SSH tunnel.
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
