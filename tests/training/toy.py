"""A tiny model that is not a grammar: it shows that the loop needs only the shared hooks."""

import json
import math
from dataclasses import dataclass

import torch
from safetensors.torch import load_file
from torch import nn

from syntax_models.models.common.configuration import SyntaxConfig
from syntax_models.models.common.modeling import LikelihoodOutput, SyntaxModel
from syntax_models.models.common.tokenization.pairs import PairTokenizer
from syntax_models.training.recipe.choosers import PAIR_CHOOSERS
from syntax_models.training.tasks.pairs import PairTask

WORDS = "abcdef"
PAIRS = [(f"{a} {b}", f"{a} {b}".upper()) for a in WORDS for b in WORDS]


class ToyConfig(SyntaxConfig):
    model_type = "toy"

    source_vocab_size: int = 4
    target_vocab_size: int = 4
    hidden_size: int = 8
    noise: float = 0.1
    max_source_length: int = 6
    max_target_length: int = 6


@dataclass
class ToyGeneration:
    max_length: int = 6


class ToyModel(SyntaxModel):
    """Translates word by word, so it cannot derive a pair whose sides differ in length."""

    config: ToyConfig
    generation_settings = ToyGeneration

    def __init__(self, config):
        super().__init__(config)
        self.embedding = nn.Embedding(config.source_vocab_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.target_vocab_size)
        self.unused = nn.Linear(1, 1)
        self.register_buffer("observed", torch.zeros(()))
        self.register_buffer("progress", torch.zeros(()))
        self.post_init()

    def clipping_groups(self):
        return [list(self.embedding.parameters()), list(self.output.parameters())]

    def observe_training_data(self, examples):
        self.observed.fill_(len(examples))

    def set_training_progress(self, fraction):
        self.progress.fill_(fraction)

    def _scores(self, input_ids):
        hidden = self.embedding(input_ids)
        if self.training:
            hidden = hidden + self.config.noise * torch.randn_like(hidden)
        return self.output(hidden).float().log_softmax(-1)

    def forward(self, input_ids, attention_mask, labels):
        derivable = attention_mask.sum(1) == (labels > 0).sum(1)
        labels = nn.functional.pad(labels.clamp(min=0), (0, input_ids.shape[1] - labels.shape[1]))
        scores = (
            self._scores(input_ids).gather(2, labels[..., None])[..., 0] * attention_mask
        ).sum(1)
        return LikelihoodOutput(
            loss=-(scores * derivable).mean(),
            log_likelihood=scores.detach().masked_fill(~derivable, -math.inf),
        )

    def generate(self, input_ids, attention_mask, **_):
        scores, ids = self._scores(input_ids).max(-1)
        return {
            "sequences": ids * attention_mask,
            "sequences_scores": (scores * attention_mask).sum(1),
        }


TOY_TASK = PairTask(ToyModel, PairTokenizer, PAIR_CHOOSERS)


def write_pairs(path, pairs=PAIRS):
    path.write_text("source\ttarget\n" + "".join(f"{x}\t{y}\n" for x, y in pairs))
    return path


def toy_recipe(train_file, **settings):
    recipe = {"batch_size": 5, "learning_rate": 0.1, "max_steps": 20, "log_every": 3}
    return recipe | {"model.type": "toy", "data.train_file": str(train_file)} | settings


def saved_weights(folder):
    return load_file(folder / "model.safetensors")


def read_log(folder, event=None):
    records = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    return [record for record in records if event in (None, record["event"])]


def assert_same_run(folder, other):
    torch.testing.assert_close(saved_weights(folder), saved_weights(other), rtol=0, atol=0)
    assert read_log(folder) == read_log(other)
