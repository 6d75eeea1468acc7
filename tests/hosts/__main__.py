"""`make test-cluster`: pytest on a machine of namespaces, whose end is that of all it started."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.hosts.machines import OWN_NAME, ROOT, boot_command

_PACKAGES = {
    "ip": "iproute2",
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "ssh": "openssh-client",
    "sshd": "openssh-server",
    "rsync": "rsync",
    "nginx": "nginx",
    "openssl": "openssl",
    "chromium": "chromium",
}


def what_is_missing():
    if sys.platform != "linux":
        return ["Linux, for its namespaces."]
    missing = [] if os.geteuid() == 0 else ["Root, to make namespaces and run sshd in them."]
    if absent := [program for program in _PACKAGES if not shutil.which(program)]:
        packages = " ".join(dict.fromkeys(map(_PACKAGES.get, absent)))
        missing.append(f"{', '.join(absent)}. On Debian: apt-get install {packages}")
    if not shutil.which("weed"):
        missing.append("weed, on PATH. It is in conda-forge's package seaweedfs.")
    if not missing:
        trial = "ip link add type veth && ip link add type bridge"
        command = ["unshare", "--net", "--mount", "--pid", "--fork", "sh", "-c", trial]
        if refusal := subprocess.run(command, capture_output=True, text=True).stderr:
            missing.append(f"Namespaces and bridges, which this system refuses: {refusal.strip()}")
    return missing


def clean_environment():
    """Nothing of the user's, such as a proxy or real AWS keys."""
    return {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "src"),
        "PYTHONUNBUFFERED": "1",
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
        "RAY_USAGE_STATS_ENABLED": "0",
    }


def main():
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if missing := what_is_missing():
        sys.exit("\n- ".join(["The tests on separate hosts cannot run here. They need:", *missing]))
    disk = tempfile.mkdtemp(prefix="emoray-hosts-")
    tests = sys.executable, "-m", "pytest", "-m", "hosts", "-p", "no:cacheprovider", "tests/hosts"
    command = boot_command(disk, OWN_NAME, *tests, *sys.argv[1:])
    if subprocess.run(command, cwd=ROOT, env=clean_environment()).returncode:
        sys.exit(f"The hosts are gone. Their disks, with all logs, are in {disk}/tmp/hosts.")
    shutil.rmtree(disk)


if __name__ == "__main__":
    main()
