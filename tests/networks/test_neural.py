import numpy as np
import torch

from emoray.networks import neural
from emoray.networks.tokenizer import Tokenizer


def test_a_batch_that_overflows_fp16_is_scored_in_fp32(base_model, monkeypatch):
    from transformers import AutoTokenizer

    def network(texts):
        return torch.full((len(texts), 2), 300.0) @ torch.full((2, 2), 300.0)

    monkeypatch.setattr(neural, "half_precision", lambda device: torch.float16)
    tokenizer = Tokenizer.of(AutoTokenizer.from_pretrained(base_model(), model_max_length=32))
    member = neural.NeuralMember(network, tokenizer, torch.device("cpu"), half=True)
    assert np.array_equal(member.logits(["so happy"]), [[180_000, 180_000]])


def test_attention_on_a_gpu_is_never_cudnns(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert neural.pick_device("cpu").type == "cpu" and torch.backends.cuda.cudnn_sdp_enabled()
    assert neural.pick_device(None).type == "cuda" and not torch.backends.cuda.cudnn_sdp_enabled()
