"""How the keys that a recipe sets to `auto` are picked, from training and validation data."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from statistics import fmean
from typing import Any

import numpy as np
from transformers import AutoModel, AutoTokenizer

from syntax_models.data import units
from syntax_models.data.english import ENGLISH_ENCODER, looks_english
from syntax_models.data.pairs import Pair
from syntax_models.data.units import SIDES, Side, share_seen_once
from syntax_models.errors import InputError
from syntax_models.models.common.hub import pretrained
from syntax_models.models.qcfg.configuration_qcfg import QCFGConfig
from syntax_models.models.qcfg.induced.learning import answer, induce
from syntax_models.models.qcfg.induced.rules import numbered
from syntax_models.models.qcfg.spans.shape import SYMBOLS
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.files import AUTO, recipe_settings
from syntax_models.training.tasks import Choice, Chooser
from syntax_models.trees.brackets import balanced_kinds

# These keys are chosen first, from the examples just as they were read: before any word is counted,
# any length limit is checked, or any validation data is held out.
EARLY_KEYS = ("tokenizer.source_units", "tokenizer.target_units")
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
# Real text has a tail of rare words however narrow its subject: this share is seen only once.
CLOSED_TAIL = 0.1
MOSTLY_NEW = 0.7
# Induced rules are used if they do this well on so many validation pairs.
RULES_RIGHT, RULES_WRONG, MOST_TRIED = 0.9, 0.04, 1000
# Setting one of these asks for the paper's grammar, since the span grammar has no use for them.
TREE_GRAMMAR_KEYS = (
    *("parser", "parser_hidden_size", "parser_nonterminals", "parser_preterminals", "encoder"),
    *("residual_blocks", "nonterminals", "preterminals", "rule_constraint", "tree_samples"),
    *("bilstm", "path_scores", "word_shortcut", "scaled_scores"),
    *("borrow_syntax", "syntax_penalty", "lexicon_prior"),
)

# The span grammar's training, which is sized to take about so long on one core.
TRAINING_SECONDS = 360
LEAST_EPOCHS, EPOCHS, MOST_EPOCHS = 3, 18, 24
# Past so many examples, one more expert gains more than longer training does.
ENOUGH_EXAMPLES = 50_000
LEAST_STEPS = 600
FALLBACK_EXAMPLES = 30_000  # For networks that stand behind induced rules.
MOST_EXPERTS = 4
MOST_RARE_TARGETS = 1000
# The reverse expert tells only the commonest source words apart.
PREDICTABLE_SOURCES = 0.9


def choose_keep(train: Sequence[Any], validation: Sequence[Any], _: Recipe) -> Choice:
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice("last", "there are too few validation examples to compare checkpoints")
    return Choice("best", f"{len(validation):,} validation examples can compare checkpoints")


def choose_patience(train: Sequence[Any], validation: Sequence[Any], recipe: Recipe) -> Choice:
    if recipe.schedule != "constant":
        return Choice(None, "most of the gain comes as the learning rate falls, at the end")
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice(None, "there are too few validation examples to stop early")
    return Choice(PATIENCE, f"{len(validation):,} validation examples can tell when to stop")


def choose_units(side: Side, train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.tokenizer.has_trees:
        return Choice("whitespace", "the sources' trees give their words")
    return Choice(*_suited_units(train, side))


def choose_kind(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    model = recipe.model
    if model.get("parser") == "spans" or model.get("pretrained_encoder"):
        return Choice("open", "the span grammar was asked for")
    sides = [_counts([*train, *validation], side, recipe) for side in SIDES]
    size, new = max(map(len, sides)), max(map(share_seen_once, sides))
    facts = f"up to {size:,} distinct words a side, and {new:.1%} of the text in words seen once"
    overlap = _copying_pays([*train, *validation], recipe)
    tiny, settled = size <= TINY_VOCABULARY, size <= CLOSED_VOCABULARY and new <= CLOSED_NEW_WORDS
    has_tail = sum(count == 1 for count in sides[0].values()) > CLOSED_TAIL * len(sides[0])
    closed = (tiny and settled) if overlap.value else (tiny or (settled and not has_tail))
    plain = not (recipe.tokenizer.has_emphasis or recipe.tokenizer.feature_columns)
    spelt = any(each.kind == "characters" for each in recipe.tokenizer.units)
    if closed and plain and not (spelt or model.get("copy") is True or model.get("induced_rules")):
        return Choice("closed", f"a small closed language, with {facts}")
    kind = "rewriting" if overlap.value or model.get("copy") else "translation"
    if name := _papers_key(model):
        return Choice(kind, f"model.{name} asks for the paper's grammar; {overlap.reason}")
    if complaint := too_large(train, recipe):
        return Choice(kind, f"{complaint}, so the paper's grammar is used; {overlap.reason}")
    return Choice("open", f"open text, with {facts}")


def choose_induced(train: Sequence[Pair], validation: Sequence[Pair], recipe: Recipe) -> Choice:
    """Induces rules, and tries them on the validation pairs."""
    layout = recipe.tokenizer
    if layout.has_emphasis or layout.has_trees or layout.feature_columns:
        return Choice(False, "rules read a source's words alone")
    if "characters" in (layout.source_units, layout.target_units):
        return Choice(False, "rules are made of words, not letters")
    if len(validation) < ENOUGH_TO_COMPARE:
        return Choice(False, "there are too few validation pairs to try rules on")
    if len(_counts(train, "source", recipe)) <= TINY_VOCABULARY:
        return Choice(False, "over so few words, the compositional grammar generalises further")
    fold = str.lower if layout.source_units == "text" else str
    rows = [[_words(pair, side, recipe) for side in SIDES] for pair in (*train, *validation)]
    examples, size = numbered(rows, len(train), fold)
    if (grammar := induce(examples[: len(train)], size)) is None:
        return Choice(False, "no few rules explain the pairs")
    tried = examples[len(train) :][:MOST_TRIED]
    outputs = [answer(grammar, each) for each in tried]
    right = fmean(output == each.target for output, each in zip(outputs, tried, strict=True))
    wrong = 1 - right - outputs.count(None) / len(tried)
    return Choice(
        right >= RULES_RIGHT and wrong <= RULES_WRONG,
        f"rules get {right:.1%} of the validation pairs right, and {abs(wrong):.1%} wrong",
    )


def choose_encoder(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.model.get("parser") != "spans":
        return Choice(None, "only the span grammar takes one")
    words = [word.lower() for pair in train for word in _words(pair, "source", recipe)]
    if recipe.tokenizer.source_units == "characters" or not looks_english(words):
        return Choice(
            None, "the sources are not English text; for other languages, name an encoder"
        )
    try:
        where = pretrained.pin(ENGLISH_ENCODER)
        for part in AutoTokenizer, AutoModel:
            pretrained.load(part, *where)
    except (InputError, OSError) as error:
        return Choice(
            None,
            f"the sources are English, but their encoder cannot be had ({error}), "
            "so expect less of words that training lacks",
        )
    return Choice(ENGLISH_ENCODER, "the sources are English")


def choose_context(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.tokenizer.source_units == "characters":
        return Choice("sentence", "a letter means little without the rest of its word")
    if len(train) >= ENOUGH_FOR_WORDS:
        return Choice("sentence", f"{len(train):,} pairs are enough to learn from whole sentences")
    return Choice("mixed", "some experts read the whole sentence, and some a word's neighbours")


def choose_history(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if balanced_kinds([pair.target for pair in train]):
        return Choice(False, "the targets have brackets, so the history holds the open one's word")
    written = len(_written_words(train, recipe))
    if written > SYMBOLS:
        return Choice(True, f"the targets are free text, with {written:,} words of their own")
    return Choice(False, "with few target words, a short history carries over to new combinations")


def choose_tally(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if not recipe.model.get("pretrained_encoder") or recipe.model.get("tune_encoder"):
        return Choice(False, "it needs a frozen pretrained encoder")
    if len(_written_words(train, recipe)) > SYMBOLS:
        return Choice(False, "the targets are free text")
    return Choice(True, "the whole source can tell how often each of a few symbols comes")


def choose_reverse(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.model.get("parser") != "spans":
        return Choice(False, "only the span grammar has one")
    counts = _counts(train, "source", recipe)
    share = sum(count for _, count in counts.most_common(SYMBOLS)) / counts.total()
    reason = f"the commonest {SYMBOLS} source words are {share:.0%} of the text"
    return Choice(
        share >= PREDICTABLE_SOURCES and _affordable_epochs(train, recipe) >= 2 * EPOCHS, reason
    )


def choose_hidden_size(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.tokenizer.source_units == "characters":
        return Choice(96, "for letters")
    return Choice(
        64 if len(train) < ENOUGH_FOR_WORDS else 128, f"for {len(train):,} pairs of words"
    )


def choose_recombination(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.tokenizer.source_units == "characters":
        return Choice(0.0, "a run of letters does not sound or inflect the same everywhere")
    if not recipe.model.get("reverse_expert") or len(train) >= ENOUGH_FOR_WORDS:
        return Choice(0.0, "exchanging phrases pays only with few pairs over few words")
    return Choice(0.5, "few pairs over few words leave most combinations unseen")


def choose_experts(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    if recipe.model.get("parser") != "spans":
        return Choice(1, "only the span grammar has several")
    if recipe.model.get("induced_rules"):
        return Choice(1, "it answers only where the rules cannot")
    each = min(max(ENOUGH_EXAMPLES / len(train), LEAST_EPOCHS), EPOCHS)
    affordable = int(_affordable_epochs(train, recipe) / each) - recipe.model["reverse_expert"]
    return Choice(min(max(affordable, 1), MOST_EXPERTS), "as many as train in a few minutes")


def choose_batch_size(train: Sequence[Any], _: Sequence[Any], recipe: Recipe) -> Choice:
    return Choice(16 if len(train) < 2000 else 32, f"for {len(train):,} examples")


def choose_max_examples(train: Sequence[Pair], _: Sequence[Pair], recipe: Recipe) -> Choice:
    experts = recipe.model.get("experts", 1) + recipe.model.get("reverse_expert", False)
    epochs = min(max(_affordable_epochs(train, recipe) / experts, LEAST_EPOCHS), MOST_EPOCHS)
    count = max(round(epochs * len(train)), min(LEAST_STEPS * recipe.batch_size, 200 * len(train)))
    if recipe.model.get("induced_rules"):
        count = min(count, max(len(train), FALLBACK_EXAMPLES))
    return Choice(count, f"{count / len(train):.0f} passes over the data")


def choose_validate_every(train: Sequence[Any], _: Sequence[Any], recipe: Recipe) -> Choice:
    if recipe.keep == "best" or recipe.patience or not recipe.max_examples:
        return Choice(None, "after each epoch")
    steps = math.ceil(recipe.max_examples / recipe.batch_size)
    return Choice(math.ceil(steps / 3.5), "validation only shows progress, and chooses nothing")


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
    rare = max(map(share_seen_once, sides))
    facts = f"{rare:.1%} of the text is in words seen once"
    if max(map(len, sides)) <= CLOSED_VOCABULARY and rare <= CLOSED_NEW_WORDS:
        return Choice(1, "every word of a small closed language matters")
    if rare <= LEAST_UNKNOWN:
        return Choice(1, f"{facts}, too little to learn the unknown word from")
    if rare > MOST_UNKNOWN and not recipe.model.get("copy"):
        return Choice(1, f"{facts}, too much to give up without copying")
    if recipe.model.get("parser") == "spans":
        many = len(sides[1]) > MOST_RARE_TARGETS and not _copying_pays(train, recipe).value
        return Choice(1 + many, f"{facts}; training hides rare words now and then")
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
    # Rules reach far longer targets than training had.
    if limit is not None and (limit < 2 * longest or recipe.model.get("induced_rules")):
        return Choice(limit, "the most that model.max_target_length allows")
    return Choice(2 * longest, f"twice the longest target, which has {longest} words")


def too_large(train: Sequence[Pair], recipe: Recipe) -> str | None:
    """Names the first pair that the span grammar would take too long to learn from."""
    limit = recipe.model.get("max_pair_cells", math.inf)
    for pair in train:
        source, target = (len(_words(pair, side, recipe)) for side in SIDES)
        if source * target > limit:
            return (
                f"{pair.origin}: {source:,} source words times {target:,} target words is over "
                f"the span grammar's limit of {limit:,} (model.max_pair_cells)"
            )
    return None


def unlearnable(train: Sequence[Pair], recipe: Recipe) -> Iterator[str]:
    """A complaint for each side where most words of a new pair would be unknown."""
    if len({(pair.source, pair.target) for pair in train}) < ENOUGH_TO_COMPARE:
        return
    for side in SIDES:
        share = share_seen_once(_counts(train, side, recipe))
        if side == "source":
            has_remedy = recipe.model.get("pretrained_encoder")
        else:
            has_remedy = recipe.model.get("copy") and _copying_pays(train, recipe).value
        if share > MOSTLY_NEW and not has_remedy:
            kind, _ = _suited_units(train, side)
            same = kind == recipe.tokenizer.units.of(side).kind
            yield (
                f"{share:.0%} of the words in the {side}s occur only once, so a new pair's would "
                "be unknown, and the model is unlikely to learn anything. "
                + ("Add pairs, or try" if same else "Try")
                + f" --set tokenizer.{side}_units={'characters' if same else kind}"
            )


def _papers_key(model: dict[str, Any]) -> str | None:
    """A key that only the paper's grammar has a use for, and that is not as qcfg/pairs left it."""
    general = recipe_settings("qcfg/pairs")
    for name in (name for name in TREE_GRAMMAR_KEYS if name in model):
        usual = getattr(general.get(f"model.{name}"), "value", AUTO)
        if model[name] != (getattr(QCFGConfig, name) if usual == AUTO else usual):
            return name
    return None


def _affordable_epochs(train: Sequence[Pair], recipe: Recipe) -> float:
    """For one expert. The cost of a pair is fitted to measured runs, so no clock sets a result."""
    size, written = recipe.model["hidden_size"], len(_written_words(train, recipe))
    n, m = (np.array([len(_words(p, side, recipe)) + 2.0 for p in train]) for side in SIDES)
    networks = 6e-5 * n + size * (2e-8 * n * m + 2.4e-10 * (n + m) * written)
    seconds = networks + 3e-11 * (n * m) ** 3
    return TRAINING_SECONDS / float(seconds.sum()) / (1 + recipe.model.get("recombination", 0))


def _written_words(train: Sequence[Pair], recipe: Recipe) -> list[str]:
    """About the span grammar's target vocabulary: the words that copying would not give."""
    counts = Counter(
        word
        for pair in train
        for word in set(_words(pair, "target", recipe)) - set(_words(pair, "source", recipe))
    )
    return [word for word, count in counts.items() if count >= recipe.tokenizer.min_count]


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
    kind = getattr(recipe.tokenizer, f"{side}_units")
    return _split(kind, text.lower() if recipe.tokenizer.lowercase else text)


@lru_cache(1 << 17)
def _split(kind: units.Kind, text: str) -> list[str]:
    """Most choosers go through every word."""
    return units.Units(kind).split(text)


def _counts(pairs: Sequence[Pair], side: Side, recipe: Recipe) -> Counter[str]:
    """Word counts over distinct pairs: repeating a pair makes no word less rare in new text."""
    distinct = {(pair.source, pair.target): pair for pair in pairs}
    return Counter(word for pair in distinct.values() for word in _words(pair, side, recipe))


def _suited_units(pairs: Sequence[Pair], side: Side) -> tuple[units.Kind, str]:
    texts = [getattr(pair, side) for pair in pairs]
    return units.choose_kind(texts, side, [pair.source for pair in pairs])


PAIR_CHOOSERS: dict[str, Chooser] = {
    "tokenizer.source_units": partial(choose_units, "source"),
    "tokenizer.target_units": partial(choose_units, "target"),
    "model.induced_rules": choose_induced,
    "data.kind": choose_kind,
    "model.pretrained_encoder": choose_encoder,
    "model.copy": choose_copy,
    "model.word_shortcut": choose_word_learning,
    "model.scaled_scores": choose_word_learning,
    "tokenizer.joint": choose_joint,
    "tokenizer.min_count": choose_min_count,
    "model.max_source_length": partial(choose_limit, "source"),
    "model.max_target_length": partial(choose_limit, "target"),
    "model.hidden_size": choose_hidden_size,
    "model.context": choose_context,
    "model.long_history": choose_history,
    "model.reverse_expert": choose_reverse,
    "model.tally": choose_tally,
    "model.recombination": choose_recombination,
    "model.experts": choose_experts,
    "batch_size": choose_batch_size,
    "max_examples": choose_max_examples,
    "keep": choose_keep,
    "patience": choose_patience,
    "validate_every": choose_validate_every,
    "generation.max_length": choose_max_length,
}
