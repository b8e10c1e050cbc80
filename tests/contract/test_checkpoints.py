import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, PreTrainedModel

from syntax_models import InputError
from tests.tiny import NEURAL, encoded_examples

load = AutoModelForSeq2SeqLM.from_pretrained


def test_saving_and_loading_changes_nothing(subject, model_type, tmp_path):
    subject.model.generation_config.max_length = 3
    subject.model.save_pretrained(tmp_path)
    subject.tokenizer.save_pretrained(tmp_path)
    model = load(tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors", ".py"}
    assert encoded_examples(model_type, AutoTokenizer.from_pretrained(tmp_path)) == subject.examples
    assert model.resolve_generation(None, {}) == subject.model.resolve_generation(None, {})
    assert model.resolve_generation(None, {}).max_length == 3
    scores = [each(**subject.batch()).log_likelihood for each in (model, model, subject.model)]
    assert scores[0].isfinite().all() and (scores[0] < 0).all()
    assert scores[0].tolist() == scores[1].tolist() == scores[2].tolist()


def test_a_batch_scores_as_its_rows_do(subject):
    rows = [subject.batch(slice(row, row + 1)) for row in range(len(subject.examples))]
    alone = torch.cat([subject.model(**row).log_likelihood for row in rows])
    output = subject.model(**subject.batch())
    torch.testing.assert_close(output.log_likelihood, alone, rtol=1e-4, atol=1e-4)
    assert output.loss.item() == pytest.approx(-alone.mean().item(), rel=1e-4)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float64, 1e-4), (torch.float16, 0.02), (torch.bfloat16, 0.1)]
)
def test_dtype(subject, dtype, tolerance):
    model = load(subject.folder, dtype=dtype)
    assert {parameter.dtype for parameter in model.parameters()} == {dtype}
    scores, expected = (each(**subject.batch()).log_likelihood for each in (model, subject.model))
    assert scores.tolist() == pytest.approx(expected.tolist(), rel=tolerance, abs=tolerance)


def edit_weights(change):
    def damage(folder):
        weights = load_file(folder / "model.safetensors")
        change(weights, max(weights, key=lambda name: weights[name].numel()))
        save_file(weights, folder / "model.safetensors")

    return damage


def edit_config(**changes):
    def damage(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))

    return damage


def truncate(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-9])


def pickle_weights(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


DAMAGE = {
    "cut short": truncate("model.safetensors"),
    "generation_config.json is damaged": truncate("generation_config.json"),
    "its weights lack": edit_weights(lambda weights, name: weights.pop(name)),
    "has shape": edit_weights(lambda weights, name: weights.update({name: weights[name][1:]})),
    "no place for extra": edit_weights(lambda weights, _: weights.update(extra=torch.ones(1))),
    "format version 3": edit_config(format_version=3),
    "names a weights file": edit_config(transformers_weights="adapter_model.bin"),
    "pickled weights are never read": pickle_weights,
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_checkpoint_is_refused(subject, tmp_path, message):
    folder = shutil.copytree(subject.folder, tmp_path / "model")
    DAMAGE[message](folder)
    for loader in (load, type(subject.model).from_pretrained):
        with pytest.raises(InputError, match=message):
            loader(folder, use_safetensors=False)


def test_resizing_must_be_asked_for(tiny_run):
    with pytest.raises(InputError, match="do not match its config"):
        load(tiny_run("qcfg"), target_vocab_size=50)
    model = load(tiny_run("qcfg"), target_vocab_size=50, ignore_mismatched_sizes=True)
    assert model.config.target_vocab_size == 50


@pytest.mark.parametrize(
    ("model_type", "change", "message"),
    [
        *((name, {"hidden_size": 10**6}, "has shape") for name in NEURAL if "pretr" not in name),
        ("pretrained_seq2seq", {"target_vocab_size": 10**10}, "has shape"),
        ("qcfg", {"hidden_size": 10**12}, "no model can be built"),
        ("lstm_seq2seq", {"layers": 10**6}, "far more layers"),
        ("qcfg_spans", {"experts": 10**6}, "far more layers"),
    ],
    ids=str,
)
def test_an_edited_size_is_refused_before_loading(subject, tmp_path, monkeypatch, change, message):
    folder = shutil.copytree(subject.folder, tmp_path / "model")
    edit_config(**change)(folder)
    monkeypatch.setattr(PreTrainedModel, "from_pretrained", pytest.fail)
    for loader in (load, type(subject.model).from_pretrained):
        with pytest.raises(InputError, match=message):
            loader(folder)


def test_sharded_weights_load_and_are_checked(tiny_run, tmp_path):
    model = load(tiny_run("qcfg"))
    model.save_pretrained(tmp_path, max_shard_size="2KB")
    torch.testing.assert_close(load(tmp_path).state_dict(), model.state_dict())
    with pytest.raises(InputError, match="has shape"):
        type(model).from_pretrained(tmp_path, hidden_size=10**6)
