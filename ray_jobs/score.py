"""Score a file on the cluster's actors. The arguments are those of `emoray predict`.

    ray job submit --working-dir ray_jobs -- python score.py s3://bucket/runs/support \
        --input s3://bucket/messages.parquet --output s3://bucket/scored.parquet
"""

import os

from emoray.cli.job import run_as_job

if __name__ == "__main__":
    run_as_job("predict", "--address", os.environ.get("RAY_ADDRESS", "auto"))
