"""What every model in the registry must do. A new entry there is tested here at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from syntax_models.pipelines.loading import load_model
from syntax_models.training.tasks.registry import TASKS
from tests.tiny import MODEL_TYPES, encoded_examples


@dataclass
class Subject:
    folder: Path
    model: Any
    tokenizer: Any
    examples: list

    def batch(self, rows=slice(None)):
        return TASKS[self.model.config.model_type].collate(self.examples[rows])

    def inputs(self, rows=slice(None)):
        return {name: ids for name, ids in self.batch(rows).items() if name != "labels"}


@pytest.fixture(params=MODEL_TYPES)
def model_type(request):
    return request.param


@pytest.fixture
def subject(model_type, tiny_run):
    model, tokenizer = load_model(tiny_run(model_type))
    return Subject(tiny_run(model_type), model, tokenizer, encoded_examples(model_type, tokenizer))
