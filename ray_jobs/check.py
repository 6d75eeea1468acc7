"""Try on a new cluster what training needs, with tiny models, and say what failed.

    ray job submit --runtime-env ray_jobs/runtime_env.yaml --working-dir . -- \
        python ray_jobs/check.py --out s3://bucket
"""

from emoray.cli.job import run_as_job

if __name__ == "__main__":
    run_as_job("check")
