"""Running the `emoray` command, in this process or as a user does."""

import ipaddress
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
from typer.testing import CliRunner

from emoray.cli.main import app


def invoke(*arguments):
    """In this process. A user's mistake is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def command(*arguments):
    return [sys.executable, "-m", "emoray", *map(str, arguments)]


@contextmanager
def running(arguments, log, **options):
    """Start a process with its standard error in `log`, and leave nothing of it behind."""
    with log.open("w") as errors:
        process = psutil.Popen(
            arguments,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
            # A shell's background jobs ignore Ctrl-C, and pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **options,
        )
    try:
        yield process
    finally:
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.stdout.close()


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def wait_until(condition, process, log, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
    return found


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=10)
    return [each.cmdline() for each in alive if each.status() != psutil.STATUS_ZOMBIE]


def open_ports(process):
    """The listening sockets of a process's family that other machines can reach."""
    found = []
    for member in family(process):
        with suppress(psutil.Error):
            for connection in member.net_connections("tcp"):
                address = ipaddress.ip_address(connection.laddr.ip)
                address = getattr(address, "ipv4_mapped", None) or address
                if connection.status == psutil.CONN_LISTEN and not address.is_loopback:
                    found.append((member.cmdline()[0], connection.laddr.port))
    return found
