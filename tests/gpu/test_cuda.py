"""What only a real GPU can show. With one, the rest of the suite trains and predicts on it too."""

import numpy as np
import pytest
import torch

from emoray.members.encoder.unpadded import fastest_network
from emoray.networks.stock import PaddedNetwork
from emoray.training.execute import execute
from emoray.training.result import MEMBER_FOLDER, Result
from emoray.training.worker import Worker
from tests import decoders, tiny
from tests.members.test_fast_path import LENGTHS, classifier, texts_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def check_training(job, folder):
    execute(job, folder, Worker(device="cuda"))
    result = Result.load(folder)
    assert result.record.device == "cuda"
    assert result.validation_score(job) > 0.8
    on_cpu = job.kind.load(folder / MEMBER_FOLDER, "cpu").logits(job.validation.texts)
    on_gpu = result.logits["validation"]
    np.testing.assert_allclose(job.task.activate(on_gpu), job.task.activate(on_cpu), atol=0.06)


@pytest.mark.parametrize("family", tiny.FAST_FAMILIES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_matches_the_stock_model(family, dtype):
    model, texts = classifier(family).cuda(), texts_of(LENGTHS)
    weights = torch.linspace(-1, 1, 3 * len(texts), device="cuda").view(-1, 3)

    def run(network, half):
        model.zero_grad()
        with torch.autocast("cuda", dtype, half):
            logits = network.eval()(texts).float()
        (logits * weights).sum().backward()
        return logits, torch.cat([weight.grad.ravel() for weight in model.parameters()])

    (expected, wanted), (logits, found) = (
        run(PaddedNetwork(model), False),
        run(fastest_network(model), True),
    )
    assert (logits - expected).abs().mean() < 0.15
    assert torch.cosine_similarity(found, wanted, dim=0) > 0.9


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_an_encoder_learns_and_then_scores_alike_on_a_cpu(base_model, family, precision, tmp_path):
    check_training(tiny.job(base_model(family), precision=precision, epochs=12), tmp_path)


@pytest.fixture(scope="module")
def process_group(tmp_path_factory):
    store = torch.distributed.FileStore(str(tmp_path_factory.mktemp("group") / "store"))
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    yield
    torch.distributed.destroy_process_group()


@pytest.mark.parametrize("family", decoders.FAMILIES)
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_an_adapter_learns_and_then_scores_alike_on_a_cpu(family, precision, tmp_path):
    base = decoders.save_decoder(tmp_path / "base", family)
    check_training(decoders.lora_job(base, precision=precision, epochs=8), tmp_path / "job")


@pytest.mark.parametrize("stage", [2, 3])
@pytest.mark.parametrize("offload", [False, True])
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_an_adapter_learns_under_deepspeed(stage, offload, precision, process_group, tmp_path):
    base, lora = decoders.save_decoder(tmp_path / "base"), {"zero_stage": stage, "offload": offload}
    job = decoders.lora_job(base, precision=precision, epochs=8, lora=lora)
    check_training(job, tmp_path / "job")
