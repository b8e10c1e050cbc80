"""How often a model prefers the grammatical sentence of a pair (Marvin and Linzen 2018)."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import Any

from syntax_models.data.english import capitalize, tokenize
from syntax_models.data.english.parser import Parser, Words
from syntax_models.data.minimal_pairs import MinimalPair, spread_sample
from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.evaluation import DEFAULT_SAMPLE_SIZE, Progress
from syntax_models.evaluation.sentences import log_probabilities
from syntax_models.pipelines.paraphrase.templates import reads_syntax

TIE_NATS = 1e-4
"""Scores this close are equal: sums of the same terms in another order differ by rounding."""


def sentence_words(text: str) -> Words:
    """A pair's sentence as treebanks have them, with a capital and a final stop."""
    words = capitalize(tokenize(text))
    return (*words, ".") if words and words[-1] not in (".", "?", "!", "''") else tuple(words)


def evaluate_minimal_pairs(
    model: Any,
    tokenizer: Any,
    pairs: Sequence[MinimalPair],
    parser: Parser | None = None,
    *,
    sample_size: int = DEFAULT_SAMPLE_SIZE,
    seed: int = 0,
    progress: Progress = lambda _: None,
) -> dict[str, Any]:
    """Accuracy on a sample of the pairs whose words the model all knows. A tie counts as half.

    A model of trees needs `parser`. Each sentence is then scored jointly with its own tree, which
    the parser makes from that sentence alone, so neither tree is told which sentence is the good
    one. A pair with a sentence that cannot be parsed is a tie.
    """
    if parser is None and reads_syntax(model):
        raise InputError("a model of trees needs a parser to score minimal pairs")
    is_known = cache(lambda chunk: not tokenizer.unknown_words(" ".join(tokenize(chunk))))
    known = {pair for pair in pairs if all(map(is_known, f"{pair.good} {pair.bad}".split()))}
    sample = spread_sample(pairs, sample_size, seed, known.__contains__)
    if not sample:
        raise InputError(f"none of the {len(pairs):,} pairs has only words that the model knows")
    words = {text: sentence_words(text) for pair in sample for text in (pair.good, pair.bad)}
    trees: Mapping[Words, str | None] = dict.fromkeys(words.values(), "")
    if parser:
        trees = parser.parse_all(trees, lambda done: progress(done / 2))
    sentences = [Sentence(key, tree) for key, tree in trees.items() if tree is not None]
    found = log_probabilities(
        model, tokenizer, sentences, seed=seed, progress=lambda done: progress((1 + done) / 2)
    )
    scores = {sentence.words: score for sentence, score in zip(sentences, found, strict=True)}
    both = [(scores.get(words[pair.good]), scores.get(words[pair.bad])) for pair in sample]
    credits = [_credit(*pair) for pair in both]
    return {
        **_figures(credits),
        "pairs_in_file": len(pairs),
        "pairs_with_known_words": sum(pair in known for pair in pairs),
        "unparsed": sum(None in pair for pair in both),
        "by_phenomenon": _grouped(sample, credits, lambda p: f"{p.phenomenon}/{p.complexity}"),
        "by_construction": _grouped(sample, credits, lambda pair: pair.construction),
    }


def _credit(good: float | None, bad: float | None) -> float:
    if good is None or bad is None or good == bad or abs(good - bad) < TIE_NATS:
        return 0.5
    return float(good > bad)


def _figures(credits: Sequence[float]) -> dict[str, float]:
    return {"examples": len(credits), "accuracy": fmean(credits), "ties": credits.count(0.5)}


def _grouped(
    pairs: Sequence[MinimalPair], credits: Sequence[float], name: Callable[[MinimalPair], str]
) -> Mapping[str, dict[str, float]]:
    groups = defaultdict(list)
    for pair, credit in zip(pairs, credits, strict=True):
        groups[name(pair)].append(credit)
    return {group: _figures(groups[group]) for group in sorted(groups)}
