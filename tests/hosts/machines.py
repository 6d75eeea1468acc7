"""Machines made of namespaces, on a bridge in the namespace of the one that runs the tests."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
OWN_NAME = "emoray-laptop"
"""That of the machine which runs the tests, and stands for the user's own."""
OWN_ADDRESS = "10.77.0.1"
_BRIDGE = "switch"
_NAMESPACES = "--net", "--mount", "--pid", "--uts", "--ipc"


def boot_command(disk, name, *command):
    kept = {str(ROOT), sys.prefix, sys.base_prefix}
    kept |= {str(folder.parent) for folder in map(Path, os.get_exec_path()) if folder.is_dir()}
    return [
        *("unshare", *_NAMESPACES, "--mount-proc", "--kill-child"),
        *("sh", ROOT / "tests/hosts/boot.sh", disk, name, "\n".join(sorted(kept)), *command),
    ]


def wait_until(condition, explain=str, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.5)
    return found


def make_bridge():
    """No machine has a route beyond it."""
    assert list(psutil.net_if_stats()) == ["lo"], "These tests need a network of their own."
    _ip(f"link add {_BRIDGE} up type bridge")
    _ip(f"address add {OWN_ADDRESS}/24 dev {_BRIDGE}")


def _ip(arguments, *prefix):
    subprocess.run([*prefix, "ip", *arguments.split()], check=True)


@dataclass(frozen=True)
class Machine:
    name: str
    address: str
    disk: Path

    @property
    def home(self):
        return self.disk / "run/home"

    def switch_on(self):
        """Its disk keeps what it held."""
        self.disk.mkdir(exist_ok=True)
        (booted := self.disk / "run/booted").unlink(missing_ok=True)
        idle = "sh", "-c", "touch /run/booted; exec sleep infinity"
        parent = psutil.Popen(boot_command(self.disk, self.name, *idle), cwd="/")
        wait_until(lambda: booted.exists() or parent.poll() is not None)
        (first,) = parent.children()
        (self.disk / "pid").write_text(str(first.pid))
        # A machine that comes back has the same card, or its neighbours would call the old one.
        card = f"eth0 address 02:00:00:00:00:{int(self.address.rpartition('.')[2]):02x}"
        _ip(f"link add {self.name} up master {_BRIDGE} type veth peer {card} netns {first.pid}")
        _ip(f"address add {self.address}/24 dev eth0", *self._enter)
        _ip("link set eth0 up", *self._enter)

    def switch_off(self):
        """As by its plug: the cable goes first, so that no connection is closed politely."""
        _ip(f"link delete {self.name}")
        first = self._first_process
        first.send_signal(signal.SIGKILL)
        first.wait(60)

    def unplug(self):
        _ip(f"link set {self.name} nomaster")

    def plug_in(self):
        _ip(f"link set {self.name} master {_BRIDGE}")

    def start(self, *command, log):
        with (self.disk / log).open("a") as output:
            subprocess.Popen([*self._enter, *command], stdout=output, stderr=output)

    def run(self, *command):
        return subprocess.run([*self._enter, *command], capture_output=True, text=True)

    def processes(self, title):
        found = []
        for process in psutil.process_iter(["cmdline"]):
            with suppress(OSError):
                is_here = _namespace(process) == _namespace(self._first_process)
                if is_here and title in "".join((process.info["cmdline"] or [])[:1]):
                    found.append(process)
        return found

    @property
    def _first_process(self):
        return psutil.Process(int((self.disk / "pid").read_text()))

    @property
    def _enter(self):
        return "nsenter", f"--target={self._first_process.pid}", *_NAMESPACES


def _namespace(process):
    return Path(f"/proc/{process.pid}/ns/pid").readlink()
