"""SIVAE's task, which for a pretrained model learns rewrites."""

import math
import random
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoTokenizer

from syntax_models.data.english.syntaxes import REWORDED, SYNTAXES
from syntax_models.data.pairs import Pair
from syntax_models.data.treebanks import is_treebank
from syntax_models.errors import InputError
from syntax_models.evaluation.sentences import collate_sentences
from syntax_models.models.common.hub import pretrained
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.pipelines.paraphrase import paraphraser_for
from syntax_models.training.recipe import Recipe
from syntax_models.training.tasks import Encoded, Evaluation, Metrics
from syntax_models.training.tasks.rewrite_rows import (
    marks,
    read_rewrites,
    rows_of,
    sentences_of,
    text_of,
    training_rows,
)
from syntax_models.training.tasks.trees import TreeDataSettings, TreeTask
from syntax_models.trees.linear import tree_symbols

# The reader tells so many templates apart.
TEMPLATES = 200
SHOWN_OUTPUTS, BATCH_SIZE = 3, 32


@dataclass(frozen=True, kw_only=True)
class SIVAEDataSettings(TreeDataSettings):
    pairs_file: str | None = None


class SIVAETask(TreeTask):
    """An example is a `Sentence` or, for a pretrained model, a `Pair` of sentences or of trees."""

    data_settings = SIVAEDataSettings
    derived_fields = (
        *TreeTask.derived_fields,
        *("pretrained_revision", "pretrained_config", "syntax_count", "template_count"),
    )

    def __init__(self) -> None:
        super().__init__(SIVAEForConditionalGeneration, SIVAETokenizer)

    def check(self, recipe: Recipe) -> None:
        if recipe.data.pairs_file and not recipe.model.get("pretrained_model"):
            raise InputError("pairs_file needs a pretrained_model, as in sivae/t5-paraphrase")
        super().check(recipe)

    def read_named(self, split: str, recipe: Recipe, data_dir: Path | None) -> list[Any]:
        return [*super().read_named(split, recipe, data_dir), *_more_pairs(split, recipe)]

    def read_file(self, split: str, recipe: Recipe) -> list[Any]:
        path, encoding = getattr(recipe.data, f"{split}_file"), recipe.data.encoding
        if recipe.model.get("pretrained_model") and not is_treebank(path, encoding=encoding):
            return [*read_rewrites(path, recipe.data.encoding), *_more_pairs(split, recipe)]
        return [*super().read_file(split, recipe), *_more_pairs(split, recipe)]

    def length_check(self, split: str, recipe: Recipe) -> Callable[[Any], str | None]:
        check = super().length_check(split, recipe)
        return lambda example: next(filter(None, map(check, sentences_of(example))), None)

    def group(self, example: Any) -> Hashable:
        return super().group(sentences_of(example)[0])

    def words(self, example: Any) -> set[Hashable]:
        return {label for each in sentences_of(example) for label in tree_symbols(each.tree)}

    def content(self, example: Any) -> Any:
        if isinstance(example, Pair):
            return [example.source, example.target, *marks(example)]
        return example.tree

    def build_tokenizer(self, examples: Sequence[Any], recipe: Recipe) -> Any:
        if not (name := recipe.model.get("pretrained_model")):
            return super().build_tokenizer(examples, recipe)
        trees = [
            tree_symbols(s.tree, template=True) for e in examples for s in sentences_of(e) if s.tree
        ]
        base = pretrained.load(AutoTokenizer, *pretrained.pin(name))
        tokenizer = SIVAETokenizer.from_pieces(base, trees, [*SYNTAXES, REWORDED])
        tokenizer.take_limits(recipe.model)
        return tokenizer

    def build_config(self, tokenizer: Any, recipe: Recipe) -> Any:
        settings = recipe.model_settings | {
            "vocab_size": tokenizer.vocab_size,
            "tree_vocab_size": tokenizer.tree_vocab_size,
            "lexicon": tokenizer.lexicon,
        }
        if tokenizer.syntax_names:
            where = pretrained.pin(settings["pretrained_model"])
            settings |= dict(zip(("pretrained_model", "pretrained_revision"), where, strict=True))
            settings["syntax_count"] = len(tokenizer.syntax_names)
            settings["template_count"] = max(1, min(len(tokenizer.templates), TEMPLATES))
        return self.config_class(**settings)

    def encode(self, tokenizer: Any, examples: Sequence[Any]) -> list[Encoded]:
        if not tokenizer.syntax_names:
            return super().encode(tokenizer, examples)
        numbers = {own: n for n, own in enumerate(islice(tokenizer.templates, TEMPLATES))}
        draw, encoded, limit = random.Random(0), [], tokenizer.model_max_length
        unwritten = []
        for row in training_rows(examples, draw):
            ids = tokenizer(row.source, text_target=row.target)
            words, labels = ids["input_ids"], ids["labels"]
            if UNK in labels or max(len(words), len(labels)) > limit:
                unwritten.append(row.target or row.source)
                labels = []
            levels = [(row.levels or {}).get(name, -1) for name in tokenizer.syntax_names]
            if len(words) <= limit:
                readings = [*levels, numbers.get(row.template or "", -1)]
                trees = tokenizer.encode_tree(row.syntax)
                encoded.append(
                    {"input_ids": words, "labels": labels, "tree_ids": trees, "readings": readings}
                )
        if unwritten:
            warnings.warn(
                f"{len(unwritten):,} rewrites are not learnt, since they are over {limit:,} pieces "
                f"or hold a character that the pretrained model lacks, as in {unwritten[0]!r:.100}",
                stacklevel=2,
            )
        return encoded

    def doubts(self, examples: Sequence[Any], recipe: Recipe) -> list[str]:
        rows = (row for each in examples for row in rows_of(each, random.Random(0)) if row.target)
        if recipe.model.get("pretrained_model") and not any(rows):
            raise InputError(
                "no training sentence can be rewritten. The rules need English, with Penn Treebank "
                "labels; otherwise give paraphrase pairs"
            )
        return []

    def length(self, encoded: Encoded) -> int:
        if "readings" in encoded:
            return len(encoded["input_ids"]) + len(encoded["labels"] or encoded["input_ids"])
        return super().length(encoded)

    def validate(self, model: Any, tokenizer: Any, examples: Sequence[Any], recipe: Any) -> Metrics:
        """For a pretrained model: perplexity a piece, and how often it misjudges a syntax."""
        if not tokenizer.syntax_names:
            return super().validate(model, tokenizer, examples, recipe)
        rows = sorted(self.encode(tokenizer, examples), key=self.length)
        totals: dict[str, float] = defaultdict(float)
        for start in range(0, len(rows), BATCH_SIZE):
            batch: dict[str, Tensor] = collate_sentences(rows[start : start + BATCH_SIZE])
            batch = {name: each.to(model.device) for name, each in batch.items()}
            levels = batch.pop("readings")[:, :-1]
            with evaluating(model):
                totals["nats"] -= float(model(**batch).log_likelihood.sum())
                said = model.read(batch["input_ids"]).possible > 0
            totals["wrong"] += int((said != (levels > 0))[levels >= 0].sum())
            totals["read"] += int(torch.any(levels >= 0, 1).sum())
        pieces = sum(len(row["labels"]) + 1 for row in rows if row["labels"])
        return {
            "examples": len(examples),
            **({"perplexity": math.exp(totals["nats"] / pieces)} if pieces else {}),
            "misjudged_syntaxes": totals["wrong"] / max(totals["read"], 1),
        }

    def rank(self, metrics: Metrics, recipe: Recipe) -> list[float]:
        """There is no perplexity where no validation sentence has a rewrite."""
        names = recipe.validation_metric, "perplexity", "misjudged_syntaxes"
        return [next(metrics[name] for name in names if name in metrics)]

    def evaluate(
        self, model: Any, tokenizer: Any, examples: Sequence[Any], progress: Callable[[float], None]
    ) -> Evaluation:
        if not tokenizer.syntax_names:
            return super().evaluate(model, tokenizer, examples, progress)
        paraphraser = paraphraser_for(model, tokenizer)
        shown = examples[:: math.ceil(len(examples) / SHOWN_OUTPUTS)]
        texts = [text_of(sentences_of(each)[0]) for each in shown]
        groups = [paraphraser.requests(text, [None], "example") for text in texts]
        outputs = [
            {"source": text, "output": found[0]["generated_text"] if found else ""}
            for text, found in zip(
                texts, paraphraser.paraphrase(groups, BATCH_SIZE, {}), strict=True
            )
        ]
        return Evaluation(self.validate(model, tokenizer, examples, None), outputs)


def _more_pairs(split: str, recipe: Recipe) -> list[Pair]:
    path = recipe.data.pairs_file
    return read_rewrites(path, recipe.data.encoding) if path and split == "train" else []
