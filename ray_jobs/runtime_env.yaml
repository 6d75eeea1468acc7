# For `ray job submit --runtime-env`. The image holds the code and its libraries.
# Put no secret here: Ray keeps this with the job, and shows it on request.
excludes:
  - /runs/
  - .env
  - "*.pem"
env_vars:
  HF_HUB_DISABLE_TELEMETRY: "1"
  # Members that share a GPU then leave less of it in unusable fragments.
  PYTORCH_CUDA_ALLOC_CONF: expandable_segments:True
