"""cluster-local.yaml on a head and two workers, driven from this machine as the guide says."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import yaml

from tests.hosts.machines import ROOT, Machine, make_bridge, wait_until
from tests.hosts.store import Store

API_KEY = "sesame-4711"
DASHBOARD = "http://127.0.0.1:8265"
_FILE = "cluster-local.yaml"
_QUICK_TO_REACT = {
    # A silent host is given up after about 20 seconds, and not after a minute.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "5000",
    "RAY_health_check_failure_threshold": "3",
    "RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "1",
    "RAY_SERVE_HANDLE_AUTOSCALING_METRIC_PUSH_INTERVAL_S": "1",
    "RAY_SERVE_DIRECT_INGRESS_MIN_DRAINING_PERIOD_S": "5",
}
_OFFLINE = {"HF_HUB_OFFLINE": "1", "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1"}
_INHERITED = "PATH", "PYTHONPATH", "PYTHONUNBUFFERED", "LANG", "AWS_EC2_METADATA_DISABLED"
_SSHD = {
    "HostKey": "/run/home/host-key",
    "AuthorizedKeysFile": "/run/home/authorized",
    "PermitRootLogin": "prohibit-password",
    "UsePAM": "no",
}


class Cluster:
    def __init__(self, folder):
        self.project, self._key = folder / "project", folder / "key"
        names = "head", "worker-1", "worker-2", "store"
        self.machines = [
            Machine(name, f"10.77.0.{number}", folder / name)
            for number, name in enumerate(names, 10)
        ]
        self.head, *self.workers, store = self.machines
        self.store = Store(store)

    def set_up(self):
        make_bridge()
        shutil.copytree(ROOT / "ray_jobs", self.project / "ray_jobs")
        _make_key(self._key)
        for machine in self.machines:
            machine.switch_on()
        self.store.set_up()
        for machine in self.head, *self.workers:
            self._install_on(machine)
            self._start_sshd(machine)
        self._fill_in_the_file()
        self.run("ray get-auth-token --generate")
        self.run(f"ray up {_FILE} --yes")
        with (self.head.disk / "tunnel.log").open("w") as log:
            tunnel = ["ray", "dashboard", _FILE]
            subprocess.Popen(
                tunnel, cwd=self.project, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self.wait_for_workers()

    def take_down(self):
        self.run(f"ray down {_FILE} --yes")

    def restart(self, machine):
        """Switch it on. Ray is for the launcher to start."""
        machine.switch_on()
        self._start_sshd(machine)

    def wait_for_workers(self):
        wanted = {machine.address for machine in self.workers}
        log = self.head.disk / "tmp/ray"
        wait_until(lambda: wanted <= self.living(), lambda: f"See monitor.log under {log}.")

    def living(self):
        with suppress(httpx2.TransportError):
            nodes = self.ask("/api/v0/nodes")["data"]["result"]["result"]
            return {node["node_ip"] for node in nodes if node["state"] == "ALIVE"}
        return set()

    def ask(self, path):
        token = (Path.home() / ".ray/auth_token").read_text().strip()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.get(DASHBOARD + path, headers=headers, timeout=60).json()

    def start(self, line, **environment):
        """Type a command on this machine."""
        addresses = dict.fromkeys(["RAY_API_SERVER_ADDRESS", "RAY_DASHBOARD_ADDRESS"], DASHBOARD)
        own = {name: value for name, value in os.environ.items() if not name.startswith("AWS")}
        with (self.project.parent / "output").open("w") as output:
            return subprocess.Popen(
                shlex.split(line),
                cwd=self.project,
                env=own | addresses | {"RAY_AUTH_MODE": "token"} | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def output(self):
        """Of the last command, so far."""
        return (self.project.parent / "output").read_text()

    def run(self, line):
        assert self.start(line).wait(900) == 0, self.output()
        return self.output()

    def _install_on(self, machine):
        """Only the head has the store's keys."""
        values = {name: os.environ[name] for name in _INHERITED} | _OFFLINE | _QUICK_TO_REACT
        values |= self.store.place | (self.store.keys if machine == self.head else {})
        values["EMORAY_API_KEY"] = API_KEY
        exports = [f"export {name}={shlex.quote(value)}\n" for name, value in values.items()]
        (machine.home / ".bashrc").write_text("".join(exports))
        self._key.with_suffix(".pub").copy(machine.home / "authorized")
        _make_key(machine.home / "host-key")

    def _start_sshd(self, machine):
        options = [f"-o{name}={value}" for name, value in _SSHD.items()]
        machine.start(shutil.which("sshd"), "-De", "-f/dev/null", *options, log="sshd.log")

    def _fill_in_the_file(self):
        text = (ROOT / _FILE).read_text()
        for name, value in {
            "YOUR_HEAD_IP": self.head.address,
            "YOUR_WORKER_IP": ", ".join(machine.address for machine in self.workers),
            "YOUR_USER": "root",
            "YOUR_SSH_KEY": str(self._key),
        }.items():
            text = text.replace(name, value)
        config = yaml.safe_load(text)
        # With one CPU on each worker and none on the head, two ranks must take two hosts.
        for kind, cpus in ("head", 0), ("worker", 1):
            sizes = f" --num-cpus={cpus} --num-gpus=0 --object-store-memory=200000000"
            config[f"{kind}_start_ray_commands"][-1] += sizes
        (self.project / _FILE).write_text(yaml.safe_dump(config))


def job(script):
    """The manual's own line, up to the script's arguments."""
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("cluster", "predicting"))
    shown = "train" if script in ("tune", "baselines") else script
    line = re.search(rf"^ray job submit .*[ /]{shown}\.py", manual, re.MULTILINE)[0]
    return line.replace(f"{shown}.py", f"{script}.py")


def _make_key(file):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
