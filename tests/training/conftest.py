import pytest

from syntax_models.training.tasks.registry import TASKS
from tests.training.toy import TOY_TASK, toy_recipe, write_pairs


@pytest.fixture(autouse=True)
def toy_model_type(monkeypatch):
    monkeypatch.setitem(TASKS, "toy", TOY_TASK)


@pytest.fixture
def recipe(tmp_path):
    return toy_recipe(write_pairs(tmp_path / "pairs.tsv"))
