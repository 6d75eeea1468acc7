"""`emoray check` on GPUs that a stand-in for nvidia-smi describes."""

import os
import signal

import pytest
import torch

from emoray.pipelines.check.gpus import gpu_problems
from tests.commands import command, running
from tests.manual.pages import ROOT

pytestmark = pytest.mark.skipif(not torch.version.cuda, reason="This torch is not built for CUDA")


@pytest.fixture
def show(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def gpus(*rows):
        (program := tmp_path / "nvidia-smi").write_text(
            "\n".join(["#!/bin/sh", *(f"echo '{row}'" for row in rows)])
        )
        program.chmod(0o755)

    return gpus


def test_the_oldest_gpu_and_driver_that_pass_are_those_in_the_manual(show):
    show("Tesla T4, 580.65.06, 7.5", "NVIDIA A10G, 580.65.06, 8.6")
    assert gpu_problems() == []
    show(*["Tesla V100, 580.65.06, 7.0"] * 2, "NVIDIA A10G, 575.57.08, 8.6")
    old_gpu, old_driver = gpu_problems()
    assert "V100 is too old" in old_gpu and "needs 7.5 or later" in old_gpu
    assert "575.57.08" in old_driver and "needs 580 or later" in old_driver
    for name in "docs/installing.md", "docs/cluster.md", "cluster.yaml":
        words = " ".join((ROOT / name).read_text("utf-8").replace("#", "").split())
        assert "driver 580 or later" in words and "compute capability 7.5 or later" in words, name


def test_a_machine_without_a_gpu_has_nothing_to_check(show):
    show()
    assert gpu_problems() is None


@pytest.mark.slow
def test_the_command_names_an_old_gpu_first(show, tmp_path):
    show("Tesla V100, 580.65.06, 7.0")
    with running(command("check", "--out", tmp_path), tmp_path / "log") as check:
        first = check.stdout.readline()
        check.send_signal(signal.SIGINT)
        check.wait(120)
    assert first.startswith("FAILED  GPU and driver. On 127.0.0.1: Tesla V100 is too old")
