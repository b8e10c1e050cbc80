"""How the keys that a recipe sets to `auto` are picked, from training and validation data."""

from collections.abc import Sequence
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.pipelines.batches import count_words
from syntax_models.training.recipe import Recipe
from syntax_models.training.task import Choice, Chooser

# Fewer examples than this favour an early checkpoint by chance.
ENOUGH_TO_COMPARE = 20
PATIENCE = 5


def choose_keep(train: Sequence[Any], validation: Sequence[Any], _: Recipe) -> Choice:
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice("last", "there are too few validation examples to compare checkpoints")
    return Choice("best", f"{len(validation):,} validation examples can compare checkpoints")


def choose_patience(train: Sequence[Any], validation: Sequence[Any], _: Recipe) -> Choice:
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice(None, "there are too few validation examples to stop early")
    return Choice(PATIENCE, f"{len(validation):,} validation examples can tell when to stop")


def choose_max_length(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    longest = max(count_words(pair.target) for pair in (*train, *validation))
    limit = recipe.model.get("max_target_length")
    if limit is not None and limit < 2 * longest:
        return Choice(limit, "the most that model.max_target_length allows")
    return Choice(2 * longest, f"twice the longest target, which has {longest} words")


PAIR_CHOOSERS: dict[str, Chooser] = {
    "keep": choose_keep,
    "patience": choose_patience,
    "generation.max_length": choose_max_length,
}
