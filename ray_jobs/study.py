"""The whole study: five encoders and five language models at once, ending in one report.

    ray job submit --runtime-env ray_jobs/runtime_env.yaml --working-dir . -- \
        python ray_jobs/study.py DATA --out s3://bucket/run
"""

from emoray.cli.job import run_as_job

if __name__ == "__main__":
    run_as_job("baselines", "--ensemble")
