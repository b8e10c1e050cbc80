import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file

from syntax_models.errors import InputError
from syntax_models.models.common.hub import pretrained
from syntax_models.pipelines.loading import load_model


@pytest.fixture
def folder(toy_folder, tmp_path):
    return shutil.copytree(toy_folder, tmp_path / "model")


@pytest.fixture
def unreachable_hub(monkeypatch):
    """Stands in for the Hub's client; holds the ids that it was asked for."""
    asked = []

    def model_info(repo_id, revision, timeout):
        asked.append(repo_id)
        raise TimeoutError

    monkeypatch.setattr(pretrained, "is_offline_mode", lambda: False)
    monkeypatch.setattr(pretrained, "HfApi", lambda: SimpleNamespace(model_info=model_info))
    return asked


@pytest.mark.parametrize("name", ["scan", "runs/typo", "./a/b", "a/b/c", "a b/c", "~nobody-/x"])
def test_a_mistyped_path_never_reaches_the_hub(name, unreachable_hub, tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"no such model folder$"):
        load_model(name)
    assert unreachable_hub == []


def test_an_unreachable_hub_is_asked_once(unreachable_hub):
    with pytest.raises(InputError, match="no such model folder, and the Hub could not be reached"):
        load_model("someone/model")
    assert unreachable_hub == ["someone/model"]


def test_a_cached_hub_model_loads_offline(toy_folder, tmp_path, monkeypatch):
    repository, commit = tmp_path / "models--someone--toy", "a" * 40
    shutil.copytree(toy_folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model, tokenizer = load_model("someone/toy")
    assert model.config.source_vocab_size == tokenizer.vocab_size == 8


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "source_vocab.json", "target_vocab.json"]
)
def test_a_damaged_or_missing_file_is_one_message(folder, name):
    (folder / name).write_text("{broken")
    with pytest.raises(InputError, match=r"model: cannot load the model: .+\Z"):
        load_model(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        load_model(folder)


def test_missing_weights_are_not_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    name, _ = weights.popitem()
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=f"lack {name}"):
        load_model(folder)


def test_pickled_weights_are_not_loaded(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        load_model(folder)


def test_other_models_and_files_are_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(InputError, match="'t5' model, not one of this package's"):
        load_model(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        load_model(tmp_path / "config.json")
