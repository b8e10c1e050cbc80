import pytest

from syntax_models.training.registry import TASKS
from tests.training.toy import toy_recipe, toy_task, write_pairs


@pytest.fixture(autouse=True)
def toy_model_type(monkeypatch):
    monkeypatch.setitem(TASKS, "toy", toy_task)


@pytest.fixture
def recipe(tmp_path):
    return toy_recipe(write_pairs(tmp_path / "pairs.tsv"))
