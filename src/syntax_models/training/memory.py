"""What a run would make of its data, and about how much memory it would take, without training."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import psutil
import torch
from transformers import AutoConfig, AutoModel

from syntax_models.data.pairs import Pair
from syntax_models.data.units import SIDES
from syntax_models.errors import InputError
from syntax_models.models.common.growth import word_axes
from syntax_models.models.qcfg.generation_qcfg import QUERIES_AT_ONCE
from syntax_models.models.qcfg.spans import NUMBERS_AT_ONCE
from syntax_models.models.qcfg.spans.expert import SPAN_SIZE
from syntax_models.models.qcfg.spans.pretrained import MOST_KEPT_BYTES
from syntax_models.pipelines.batches import DEFAULT_BATCH_SIZE
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.builder import Draft, SettingsConflict, gather_settings, task_of
from syntax_models.training.recipe.files import Settings
from syntax_models.training.tasks.pairs import PairTask

# The constants are fitted to measured runs on Linux.
LIBRARIES_MB = 480
COMPILED_CHARTS_MB = 100
BYTES_PER_WORD_OF_DATA = 60
# Weights, gradients, Adam's two moments, the best weights, and a checkpoint being written.
COPIES_OF_WEIGHTS = 7


def plan_run(recipe: str, settings: Settings) -> dict[str, Any]:
    """What a run on pairs would choose and need, or else its `refusal` of the data."""
    given = gather_settings(recipe, settings)
    if not isinstance(task_of(given), PairTask):
        raise InputError(f"{recipe} does not train on pairs")
    draft = Draft(given)
    try:
        # The file's warnings were given when it was first read.
        with warnings.catch_warnings(action="ignore"):
            return {"recipe": recipe} | _sized(draft)
    except SettingsConflict:
        raise
    except InputError as error:
        return {"recipe": recipe, "refusal": str(error)}


def check_fits(model_class: Any, config: Any) -> None:
    """Refuse, before any is allocated, weights whose copies alone would fill the memory."""
    with torch.device("meta"):
        model = model_class(config)
    needed, room = 4 * COPIES_OF_WEIGHTS * model.num_parameters(), _memory_bytes()
    if needed <= room:
        return
    name, largest = max(model.named_parameters(), key=lambda item: item[1].numel())
    sizes = [] if model.fixed_vocabulary() else list(word_axes(model)[name])
    advice = "Lower the model's sizes"
    if len(sizes) == 2:
        advice = (
            "It holds a score for every source word with every target word, which suits only a "
            "small closed language: train qcfg/pairs, which picks a grammar to suit the data"
        )
    elif sizes:
        advice += ", or raise tokenizer.min_count for a smaller vocabulary"
    raise InputError(
        f"training {model.num_parameters():,} parameters needs about {needed / 1e9:,.0f} GB of "
        f"memory, and there is {room / 1e9:,.0f} GB. The largest weight is {name}, of shape "
        f"{list(largest.shape)}. {advice}"
    )


def _memory_bytes() -> int:
    """The machine's, or what `ulimit -v` leaves of it."""
    limit = psutil.Process().rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return min(psutil.virtual_memory().total, limit if limit > 0 else sys.maxsize)


def _sized(draft: Draft) -> dict[str, Any]:
    """The settings that a run would choose, its unknown words, size and peak memory."""
    splits = draft.plan({}, None)
    task, recipe = draft.task, draft.recipe
    train, validation = splits.examples["train"], splits.examples["validation"]
    tokenizer = task.build_tokenizer(train, recipe)
    config = task.build_config(tokenizer, recipe)
    with torch.device("meta"):
        parameters = task.model_class(config).num_parameters()
    return {
        "chosen": {key: vars(choice) for key, choice in draft.choices.items()},
        "units": {side: recipe.tokenizer.units.of(side).kind for side in SIDES},
        "too_long": splits.too_long["train"] + splits.too_long["validation"],
        "unknown_words": {
            split: _unknown_shares(tokenizer, pairs)
            for split, pairs in (("train", train), ("validation", validation))
            if pairs
        },
        "parameters": parameters,
        "memory_mb": estimate_memory_mb(config, parameters, recipe, train),
    }


def estimate_memory_mb(config: Any, parameters: int, recipe: Recipe, pairs: Sequence[Pair]) -> int:
    """Peak resident memory: the libraries, the data, the weights and the largest batch."""
    source_units, target_units = recipe.tokenizer.units
    lengths = np.array(
        [[source_units.count(p.source), target_units.count(p.target)] for p in pairs]
    )
    longest = lengths[np.argsort(lengths.sum(1))[-recipe.batch_size :]]
    source, target = longest.mean(0)
    if getattr(config, "parser", None) == "spans":
        fixed = COMPILED_CHARTS_MB + _encoder_mb(config, lengths[:, 0].sum())
        working = _span_floats(config, recipe, source + 2, target + 1)
    elif hasattr(config, "nonterminals"):
        fixed, working = COMPILED_CHARTS_MB, _grammar_floats(config, recipe, source, target)
    else:
        states = 30 * config.layers * config.hidden_size * (source + target)
        fixed, working = 0, len(longest) * (states + 4 * target * config.target_vocab_size)
    size = 4 * (COPIES_OF_WEIGHTS * parameters + working) + BYTES_PER_WORD_OF_DATA * lengths.sum()
    return int(round(LIBRARIES_MB + fixed + size / 1e6, -1))


def _grammar_floats(config: Any, recipe: Recipe, source: float, target: float) -> float:
    """The larger of a training step and of decoding a batch, which rescores its samples."""
    leaves = source * config.preterminals
    symbols = children = source * config.nonterminals + leaves
    if config.rule_constraint == "children":
        leaves, symbols, children = 2 * leaves, 2 * symbols, 4 * symbols / source
    words = leaves * config.target_vocab_size
    networks = 6 * (config.residual_blocks + 1) * config.hidden_size
    tree = symbols * (networks + 2 * children + target**2)
    step = recipe.batch_size * (max(config.tree_samples, 2) * tree + 3 * words)
    samples = min(DEFAULT_BATCH_SIZE * recipe.generation["num_samples"], QUERIES_AT_ONCE)
    return max(step, DEFAULT_BATCH_SIZE * 2 * words + samples * 6 * children * target)


def _span_floats(config: Any, recipe: Recipe, source: float, target: float) -> float:
    """The larger of a training step, and of scoring a batch's candidates a part at a time."""
    pair = 4 * source * (target * config.hidden_size + source * SPAN_SIZE)
    pair += 4 * (source + target) * config.target_vocab_size
    grammars = config.experts * (1 + config.recombination) + config.reverse_expert
    return max(recipe.batch_size * grammars * pair, 2 * NUMBERS_AT_ONCE)


def _encoder_mb(config: Any, words: int) -> float:
    """A frozen encoder's weights, and its vectors of the training sources."""
    if not config.pretrained_encoder or config.tune_encoder:
        return 0.0
    own = AutoConfig.for_model(**config.encoder_config)
    with torch.device("meta"):
        weights = 4 * AutoModel.from_config(own).num_parameters()
    return (weights + min(4 * own.hidden_size * words, MOST_KEPT_BYTES)) / 1e6


def _unknown_shares(tokenizer: Any, pairs: Sequence[Pair]) -> dict[str, float]:
    """The share of each side's running words that are read as the unknown word."""
    encoded = tokenizer(
        [pair.source for pair in pairs], text_target=[pair.target for pair in pairs]
    )
    sides = {"source": encoded["input_ids"], "target": encoded["labels"]}
    return {
        side: round(float(np.mean(np.concatenate(rows) == tokenizer.unk_token_id)), 4)
        for side, rows in sides.items()
    }
