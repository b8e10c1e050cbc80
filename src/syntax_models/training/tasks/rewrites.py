"""SIVAE's task, which for a pretrained model turns trees and pairs into rewrites to learn."""

import math
import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AutoTokenizer

from syntax_models.data import english
from syntax_models.data.english.syntaxes import RESTORED, REWORDED, SYNTAXES
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.data.treebanks import Sentence, is_treebank
from syntax_models.errors import InputError
from syntax_models.evaluation.sentences import collate_sentences
from syntax_models.models.common.hub import pretrained
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.tokenization.vocabulary import UNK
from syntax_models.models.sivae.modeling_sivae import SIVAEForConditionalGeneration
from syntax_models.models.sivae.tokenization_sivae import SIVAETokenizer
from syntax_models.pipelines.paraphrase import paraphraser_for
from syntax_models.pipelines.paraphrase.spelling import stand_in
from syntax_models.pipelines.paraphrase.templates import unknown_name
from syntax_models.training.recipe import Recipe
from syntax_models.training.tasks import Encoded, Evaluation, Metrics
from syntax_models.training.tasks.trees import TreeDataSettings, TreeTask
from syntax_models.trees.linear import template_of, tree_symbols

# The reader tells so many templates apart.
TEMPLATES = 200
# No syntax has more rows than this share of the sentences, or than the second figure.
MOST_OF_ONE, ENOUGH_OF_ONE = 0.025, 200
# Shares: of sentences that are only read, and of rewrites that are also learnt by their template.
ONLY_READ, BY_TEMPLATE = 0.1, 0.12
# Of plain pairs, the share that is also learnt backwards.
BACKWARDS = 0.6
# Pairs that name a syntax show cases that its rule misses, so this share of its misses is believed.
BELIEVED = 0.2
# A pair in one of these shows that it is possible, and not that it suits the sentence unasked.
MARKED = "passive", "fronted", "cleft", "pseudocleft"
SYNTAX_COLUMN = "syntax"
# How often a row is put in lower case with no final mark, if it has capitals and if it has none.
BARE_SHARES = 0.08, 0.35
STAND_IN_SHARE = 0.1
SHOWN_OUTPUTS, BATCH_SIZE = 3, 32


@dataclass(frozen=True, kw_only=True)
class SIVAEDataSettings(TreeDataSettings):
    pairs_file: str | None = None


class Row(NamedTuple):
    source: str
    syntax: str
    target: str
    """Empty if the source is only to be read."""
    levels: dict[str, int] | None = None
    """For `reading_loss`, by name. None if nothing is known."""
    template: str | None = None
    """The source's own."""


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
            return [*_read_pairs(path, recipe), *_more_pairs(split, recipe)]
        return [*super().read_file(split, recipe), *_more_pairs(split, recipe)]

    def length_check(self, split: str, recipe: Recipe) -> Callable[[Any], str | None]:
        check = super().length_check(split, recipe)
        return lambda example: next(filter(None, map(check, _sentences(example))), None)

    def group(self, example: Any) -> Hashable:
        return super().group(_sentences(example)[0])

    def words(self, example: Any) -> set[Hashable]:
        return {label for each in _sentences(example) for label in tree_symbols(each.tree)}

    def content(self, example: Any) -> Any:
        if isinstance(example, Pair):
            return [example.source, example.target, _name(example)]
        return example.tree

    def build_tokenizer(self, examples: Sequence[Any], recipe: Recipe) -> Any:
        if not (name := recipe.model.get("pretrained_model")):
            return super().build_tokenizer(examples, recipe)
        trees = [
            tree_symbols(s.tree, template=True) for e in examples for s in _sentences(e) if s.tree
        ]
        base = pretrained.load(AutoTokenizer, *pretrained.pin(name))
        tokenizer = SIVAETokenizer.from_pieces(base, trees, [*SYNTAXES, REWORDED, RESTORED])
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
        for row in _balanced(examples, draw):
            source, target = _restyled(row.source, row.target, draw)
            ids = tokenizer(source, text_target=target)
            words, labels = ids["input_ids"], ids["labels"]
            if UNK in labels or max(len(words), len(labels)) > limit:
                unwritten.append(target or source)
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
        rows = (row for each in examples for row in _rows(each, random.Random(0)) if row.target)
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
        perplexity = math.exp(totals["nats"] / max(pieces, 1))
        return {
            "examples": len(examples),
            "perplexity": perplexity,
            "misjudged_syntaxes": totals["wrong"] / max(totals["read"], 1),
        }

    def rank(self, metrics: Metrics, recipe: Recipe) -> list[float]:
        return [metrics.get(recipe.validation_metric, metrics["perplexity"])]

    def evaluate(
        self, model: Any, tokenizer: Any, examples: Sequence[Any], progress: Callable[[float], None]
    ) -> Evaluation:
        if not tokenizer.syntax_names:
            return super().evaluate(model, tokenizer, examples, progress)
        paraphraser = paraphraser_for(model, tokenizer)
        shown = examples[:: math.ceil(len(examples) / SHOWN_OUTPUTS)]
        texts = [_text(_sentences(each)[0]) for each in shown]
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
    return _read_pairs(path, recipe) if path and split == "train" else []


def _read_pairs(path: str, recipe: Recipe) -> list[Pair]:
    pairs = read_pairs(path, encoding=recipe.data.encoding, other_columns=[SYNTAX_COLUMN])
    for pair in pairs:
        if (name := _name(pair)) and name not in (*SYNTAXES, REWORDED):
            raise InputError(f"{pair.origin}: {unknown_name(name, [*SYNTAXES, REWORDED])}")
    return pairs


def _name(pair: Pair) -> str:
    cells = (cell for key, cell in pair.columns.items() if key.strip().lower() == SYNTAX_COLUMN)
    return next(cells, "").strip().lower()


def _sentences(example: Sentence | Pair) -> list[Sentence]:
    """A side of a pair that is plain text has no tree, and is its own one word."""
    if isinstance(example, Sentence):
        return [example]
    return [
        Sentence.from_tree(side, example.origin)
        if side.startswith("(") and side.endswith("))")
        else Sentence(tuple(side.split()), "", example.origin)
        for side in (example.source, example.target)
    ]


def _text(sentence: Sentence) -> str:
    return english.detokenize(sentence.words) if sentence.tree else " ".join(sentence.words)


def _balanced(examples: Sequence[Sentence | Pair], draw: random.Random) -> list[Row]:
    """Nearly any statement can be cleft, so without a limit that would be most of the rows."""
    pairs = [each for each in examples if isinstance(each, Pair)]
    shown = sorted(SYNTAXES.keys() & map(_name, pairs))
    rows = [row for each in examples if isinstance(each, Sentence) for row in _rows(each, draw)]
    draw.shuffle(rows)
    most, counts = max(MOST_OF_ONE * len(examples), ENOUGH_OF_ONE), Counter[Any]()
    kept = [row for pair in pairs for row in _rows(pair, draw)]
    for row in rows:
        name, levels = row.syntax.strip("()"), row.levels or {}
        level = levels.get(name, 2)
        counts[name, level] += 1
        if name not in SYNTAXES or counts[name, level] <= (most if level == 2 else most / 2):
            doubted = {n: -1 for n in shown if levels.get(n) == 0 and draw.random() > BELIEVED}
            kept.append(row._replace(levels=levels | doubted))
    return kept


def _rows(example: Sentence | Pair, draw: random.Random) -> Iterator[Row]:
    from syntax_models.data.english.rewrites import rewrites  # Its word lists are slow to load.

    sentence, *other = _sentences(example)
    text, template = _text(sentence), template_of(sentence.tree) or None
    if isinstance(example, Pair):
        target, name = _text(other[0]), _name(example)
        name = name or ("" if other[0].tree else REWORDED)
        levels = {name: 1 + (name not in MARKED)} if name in SYNTAXES else {}
        yield Row(
            text, f"({name})" if name else template_of(other[0].tree), target, levels, template
        )
        if name == REWORDED and draw.random() < BACKWARDS:
            yield Row(target, f"({RESTORED})", text)
        return
    found = rewrites(sentence.tree)
    levels = dict.fromkeys(SYNTAXES, 0)
    levels |= {name: 1 + each.natural if each.forwards else -1 for name, each in found.items()}
    if draw.random() < ONLY_READ or not template:
        yield Row(text, f"({REWORDED})", "", levels, template)
    for name, each in found.items():
        made = english.detokenize(english.capitalize(each.words))
        if each.forwards:
            yield Row(text, f"({name})", made, levels, template)
        if (opposite := SYNTAXES[name].opposite) and each.backwards and each.natural:
            yield Row(made, f"({opposite})", text, {opposite: 2})
        if template and each.natural and draw.random() < BY_TEMPLATE:
            yield Row(made, template, text)


def _restyled(source: str, target: str, draw: random.Random) -> tuple[str, str]:
    """Now and then as a bare request, or with a stand-in for one of its names."""
    names = [w for w in source.split()[1:] if w.istitle() and w.isalpha() and len(w) > 1]
    if draw.random() < BARE_SHARES[not names]:
        source, target = (each.lower().rstrip(".?!") for each in (source, target))
    elif names and draw.random() < STAND_IN_SHARE:
        name, other = draw.choice(names), stand_in(draw.randrange(4))
        if source.count(name) == 1 and target.count(name) <= 1:
            source, target = source.replace(name, other), target.replace(name, other)
    return source, target
