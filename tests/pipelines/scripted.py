"""A model with no grammar, whose scores are looked up, so that tests know the right values."""

import math

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from syntax_models.models.common.tokenization.pairs import PairTokenizer


class ScriptedConfig(PreTrainedConfig):
    model_type = "scripted"
    max_source_length: int = 6
    max_target_length: int = 30


class ScriptedModel(PreTrainedModel):
    config: ScriptedConfig

    def __init__(self, tokenizer, probabilities):
        super().__init__(ScriptedConfig())
        self.unused = torch.nn.Parameter(torch.zeros(1))
        self.generated_batches = []
        self.table = {}
        for (source, target), probability in probabilities.items():
            ids = tokenizer(source, text_target=target)
            outputs = self.table.setdefault(tuple(ids["input_ids"]), {})
            outputs[tuple(ids["labels"])] = math.log(probability)
        self.post_init()

    def forward(self, input_ids, attention_mask, labels, copy_ids=None):
        assert not self.training
        scores = [
            self.table.get(unpad(source), {}).get(unpad(target), -math.inf)
            for source, target in zip(input_ids, labels, strict=True)
        ]
        return ModelOutput(log_likelihood=torch.tensor(scores))

    def generate(self, input_ids, num_return_sequences=1, **_):
        self.generated_batches.append([len(unpad(source)) for source in input_ids])
        rows = []
        for source in input_ids:
            ranked = sorted(self.table.get(unpad(source), {}).items(), key=lambda item: -item[1])
            rows += (ranked + [((0,), -math.inf)] * num_return_sequences)[:num_return_sequences]
        return ModelOutput(
            sequences=pad_sequence([torch.tensor(ids) for ids, _ in rows], batch_first=True),
            sequences_scores=torch.tensor([score for _, score in rows]),
        )


def unpad(ids):
    return tuple(ids[ids > 0].tolist())


def scripted(probabilities, tokenizer=None, **options):
    """`probabilities` maps (source, target) to p(target | source); other pairs are impossible."""
    tokenizer = tokenizer or PairTokenizer.from_texts(*zip(*probabilities, strict=True), **options)
    return ScriptedModel(tokenizer, probabilities), tokenizer
