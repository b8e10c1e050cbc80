"""What earlier releases saved still opens. `python -m tests.fixtures.make` adds fixtures."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from syntax_models import train
from syntax_models.models.common.configuration import FORMAT_VERSION
from syntax_models.pipelines.loading import load_model
from tests.tiny import MODEL_TYPES

FIXTURES = Path(__file__).with_name("fixtures")
MODELS = sorted(path.parent for path in FIXTURES.glob("format-*/*/config.json"))


def expected_of(folder):
    return json.loads((folder / "expected.json").read_text(encoding="utf-8"))


def test_every_model_has_a_fixture_in_the_current_format():
    assert {FIXTURES / f"format-{FORMAT_VERSION}" / name for name in MODEL_TYPES} <= set(MODELS)


@pytest.mark.parametrize("folder", MODELS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_checkpoint_gives_its_scores(folder, monkeypatch):
    monkeypatch.chdir(folder)  # A base model lies within it.
    model, tokenizer = load_model(folder)
    expected = expected_of(folder)
    batch = tokenizer(**expected["tokenizer_arguments"], padding=True, return_tensors="pt")
    scores = model(**batch).log_likelihood.tolist()
    assert scores == pytest.approx(expected["log_likelihood"], rel=1e-4)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_released_run_resumes_to_the_unbroken_result(version, tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(FIXTURES / f"format-{version}" / "unfinished", tmp_path / "copy")
    monkeypatch.chdir(folder)
    expected = expected_of(folder)
    results = train(yaml.safe_load(Path("run/recipe.yaml").read_text(encoding="utf-8")), "run")
    assert f"step {expected['step']}" in "".join(capsys.readouterr())
    assert results["test"]["perplexity"] == pytest.approx(expected["perplexity"], rel=1e-4)
