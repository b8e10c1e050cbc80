"""No GPU is needed: torch is only told that there is one, and would fail if it were used."""

from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import pipeline

from syntax_models import LSTMSeq2SeqForConditionalGeneration, train
from syntax_models.models.common.devices import training_device
from syntax_models.models.common.sentences.latents import VonMisesFisher
from tests.tiny import tiny_recipe


@pytest.fixture
def a_gpu_is_found(monkeypatch):
    monkeypatch.setattr("transformers.pipelines.base.is_torch_cuda_available", lambda: True)
    # The optimisers ask torch too, and would go on to call CUDA.
    cuda = SimpleNamespace(is_available=lambda: True)
    found = SimpleNamespace(device=torch.device, zeros=torch.zeros, cuda=cuda)
    monkeypatch.setattr("syntax_models.models.common.devices.torch", found)


@pytest.mark.parametrize("model_type", ["qcfg", "qcfg_spans"])
def test_a_grammar_stays_on_the_cpu(a_gpu_is_found, model_type, tmp_path):
    assert train(tiny_recipe(model_type, tmp_path, max_steps=1), tmp_path / "run")["steps"] == 1
    assert pipeline("transduction", model=str(tmp_path / "run")).device.type == "cpu"


def test_other_models_train_on_a_gpu_unless_told_not_to(a_gpu_is_found, tmp_path):
    assert training_device(LSTMSeq2SeqForConditionalGeneration, None).type == "cuda"
    recipe = tiny_recipe("lstm_seq2seq", tmp_path, max_steps=1)
    assert train(recipe, tmp_path / "run", device="cpu")["steps"] == 1


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta"])
def test_a_device_that_cannot_be_used_is_one_message(cli, toy_folder, tmp_path, device):
    training = "train", "qcfg/scan-simple", "--output-dir", tmp_path / "run"
    for command in ("predict", toy_folder, "jump"), training:
        status, _, err = cli(*command, "--device", device)
        assert status == 2 and err.startswith(f"error: cannot use the device {device!r}")
        assert err.count("\n") == 1


def test_a_draw_on_the_sphere_makes_no_float64_on_its_device(monkeypatch):
    """Apple's GPUs have none. The meta device stands for one, and its tensors read as zeros."""
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.is_meta:
                seen.add(result.dtype)
            return result

    monkeypatch.setattr(torch.Tensor, "cpu", lambda each: torch.zeros_like(each, device="cpu"))
    vector = torch.ones(2, 4, device="meta")
    with Watch():
        VonMisesFisher(vector, 5.0).draw(vector)
    assert seen == {torch.float32}
