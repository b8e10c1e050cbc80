"""How the keys that a recipe sets to `auto` are picked, from training and validation data."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.data.units import SIDES, Side
from syntax_models.training.recipe import Recipe
from syntax_models.training.tasks import Choice, Chooser

# These keys are chosen first, from the examples just as they were read: before any word is counted,
# any length limit is checked, or any validation data is held out.
EARLY_KEYS: tuple[str, ...] = ()
# The value of such a key, chosen or given, lays in the bundled recipe `{task.groups}-{value}`.
GROUP_KEYS = ("data.kind",)

# Fewer examples than this favour an early checkpoint by chance.
ENOUGH_TO_COMPARE = 20
PATIENCE = 5
# Copying pays when this share of the distinct target words mostly come from their own source.
COPIED_WORDS = 0.3
# With copying, learning words faster hurt at 1,081 pairs and helped at 2,462.
ENOUGH_FOR_WORDS = 2000
# A closed language has at most this many words a side, and at most this share of its text is
# words that occur only once: the Good-Turing estimate of how often a new word comes.
CLOSED_VOCABULARY = 200
CLOSED_NEW_WORDS = 0.05
# So few words count as closed even in a sample too small to repeat them. Where targets reuse more
# words than this, those are likelier names to copy than symbols to learn.
TINY_VOCABULARY = 30
# Between these shares of the text, such words are enough to learn from and few enough to give up.
LEAST_UNKNOWN, MOST_UNKNOWN = 0.005, 0.2


def choose_keep(train: Sequence[Any], validation: Sequence[Any], _: Recipe) -> Choice:
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice("last", "there are too few validation examples to compare checkpoints")
    return Choice("best", f"{len(validation):,} validation examples can compare checkpoints")


def choose_patience(train: Sequence[Any], validation: Sequence[Any], _: Recipe) -> Choice:
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice(None, "there are too few validation examples to stop early")
    return Choice(PATIENCE, f"{len(validation):,} validation examples can tell when to stop")


def choose_kind(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    sides = [_counts([*train, *validation], side, recipe) for side in SIDES]
    size, new = max(map(len, sides)), max(map(_share_seen_once, sides))
    facts = f"up to {size:,} distinct words a side, and {new:.1%} of the text in words seen once"
    overlap = _copying_pays([*train, *validation], recipe)
    if recipe.model.get("copy") is True:
        return Choice("rewriting", "model.copy is set")
    tiny, settled = size <= TINY_VOCABULARY, size <= CLOSED_VOCABULARY and new <= CLOSED_NEW_WORDS
    closed = (tiny and settled) if overlap.value else (tiny or settled)
    if closed and not recipe.tokenizer.has_emphasis:
        return Choice("closed", f"a small closed language, with {facts}")
    return Choice("rewriting" if overlap.value else "translation", f"{facts}; {overlap.reason}")


def choose_copy(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    pays = _copying_pays([*train, *validation], recipe)
    if pays.value and recipe.data.kind == "closed":
        return Choice(False, f"{pays.reason}, but a closed language has no new words to copy")
    states = min(recipe.model.get(kind, 2) for kind in ("nonterminals", "preterminals"))
    if pays.value and states < 2:
        return Choice(False, f"{pays.reason}, but a grammar needs two states of each kind to copy")
    return pays


def choose_word_learning(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    """For the options that make a grammar learn single words faster."""
    if not recipe.model.get("copy"):
        return Choice(True, "without copying, every word's translation has to be learnt")
    if len(train) < ENOUGH_FOR_WORDS:
        return Choice(False, f"{len(train):,} pairs would be memorised by their words")
    return Choice(True, f"{len(train):,} pairs are enough to learn what single words do")


def choose_joint(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    source, target = (_counts(train, side, recipe).keys() for side in SIDES)
    share = len(source & target) / len(source | target)
    return Choice(share >= 0.5, f"the two sides share {share:.0%} of their distinct words")


def choose_min_count(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    """Rare words become the unknown word, so that the model learns what to do with one."""
    sides = [_counts(train, side, recipe) for side in SIDES]
    rare = max(map(_share_seen_once, sides))
    facts = f"{rare:.1%} of the text is in words seen once"
    if max(map(len, sides)) <= CLOSED_VOCABULARY and rare <= CLOSED_NEW_WORDS:
        return Choice(1, "every word of a small closed language matters")
    if rare <= LEAST_UNKNOWN:
        return Choice(1, f"{facts}, too little to learn the unknown word from")
    if rare > MOST_UNKNOWN and not recipe.model.get("copy"):
        return Choice(1, f"{facts}, too much to give up without copying")
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice(1, "there are too few examples to give up any word")
    if recipe.tokenizer.joint and recipe.model.get("copy"):
        return Choice(3, f"{facts}; a copied word is counted on both sides")
    return Choice(2, f"{facts}; they teach the model the unknown word")


def choose_limit(
    side: Side, train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe
) -> Choice:
    """Never below the model's default, which the data has already been checked against."""
    longest = max(len(_words(pair, side, recipe)) for pair in (*train, *validation))
    default = recipe.model[f"max_{side}_length"]
    if default >= 2 * longest:
        return Choice(default, f"the default; the longest {side} has {longest} words")
    return Choice(2 * longest, f"twice the longest {side}, which has {longest} words")


def choose_max_length(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    longest = max(len(_words(pair, "target", recipe)) for pair in (*train, *validation))
    limit = recipe.model.get("max_target_length")
    if limit is not None and limit < 2 * longest:
        return Choice(limit, "the most that model.max_target_length allows")
    return Choice(2 * longest, f"twice the longest target, which has {longest} words")


def _copying_pays(pairs: Sequence[Pair], recipe: Recipe) -> Choice:
    # By distinct word, since a few marks and numbers make up much of any two languages' text.
    balance: Counter[str] = Counter()
    for pair in pairs:
        source = set(_words(pair, "source", recipe))
        for word in set(_words(pair, "target", recipe)):
            balance[word] += 1 if word in source else -1
    share = sum(lead > 0 for lead in balance.values()) / len(balance)
    reason = f"{share:.0%} of the distinct target words are usually in their own source"
    return Choice(share >= COPIED_WORDS, reason)


def _words(pair: Pair, side: Side, recipe: Recipe) -> list[str]:
    text = getattr(pair, side)
    return recipe.tokenizer.units.of(side).split(
        text.lower() if recipe.tokenizer.lowercase else text
    )


def _counts(pairs: Sequence[Pair], side: Side, recipe: Recipe) -> Counter[str]:
    """Word counts over distinct pairs: repeating a pair makes no word less rare in new text."""
    distinct = {(pair.source, pair.target): pair for pair in pairs}
    return Counter(word for pair in distinct.values() for word in _words(pair, side, recipe))


def _share_seen_once(counts: Counter[str]) -> float:
    return sum(count == 1 for count in counts.values()) / max(1, counts.total())


PAIR_CHOOSERS: dict[str, Chooser] = {
    "data.kind": choose_kind,
    "model.copy": choose_copy,
    "model.word_shortcut": choose_word_learning,
    "model.scaled_scores": choose_word_learning,
    "tokenizer.joint": choose_joint,
    "tokenizer.min_count": choose_min_count,
    "model.max_source_length": partial(choose_limit, "source"),
    "model.max_target_length": partial(choose_limit, "target"),
    "keep": choose_keep,
    "patience": choose_patience,
    "generation.max_length": choose_max_length,
}
