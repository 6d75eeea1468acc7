"""Tune each member, then train the ensemble. Takes the options of `emoray tune`.

    ray job submit --runtime-env ray_jobs/runtime_env.yaml --working-dir . -- \
        python ray_jobs/tune.py DATA --out s3://bucket/run
"""

from emoray.cli.job import run_as_job

if __name__ == "__main__":
    run_as_job("tune")
