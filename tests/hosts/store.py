"""SeaweedFS as an S3 server, on a machine of its own."""

import json
import secrets
from contextlib import suppress
from dataclasses import dataclass

import boto3
import psutil
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.hosts.machines import Machine, wait_until

BUCKET = "bucket"


@dataclass(frozen=True)
class Store:
    machine: Machine

    @property
    def place(self):
        url = f"http://{self.machine.address}:8333"
        return {"AWS_ENDPOINT_URL": url, "AWS_REGION": "us-east-1"}

    @property
    def keys(self):
        (user,) = json.loads((self.machine.home / "users.json").read_text())["identities"]
        access, secret = user["credentials"][0].values()
        return {"AWS_ACCESS_KEY_ID": access, "AWS_SECRET_ACCESS_KEY": secret}

    def set_up(self):
        keys = {"accessKey": secrets.token_hex(8), "secretKey": secrets.token_hex(20)}
        user = {"name": "emoray", "credentials": [keys], "actions": ["Admin"]}
        (self.machine.home / "users.json").write_text(json.dumps({"identities": [user]}))
        self.start()

    def start(self):
        self.machine.start(
            *("weed", "server", "-s3", f"-ip={self.machine.address}", "-dir=/run/home"),
            *("-s3.config=/run/home/users.json", "-master.volumeSizeLimitMB=256"),
            *("-volume.max=50", "-master.telemetry=false"),
            log="weed.log",
        )
        wait_until(self._takes_files, (self.machine.disk / "weed.log").read_text)

    def stop(self):
        (server,) = self.machine.processes("weed")
        server.terminate()
        assert not psutil.wait_procs([server], 120)[1]

    def _takes_files(self):
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.place["AWS_ENDPOINT_URL"],
            config=Config(retries={"total_max_attempts": 1}),
            **{name.lower(): value for name, value in self.keys.items()},
        )
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            return client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes")
