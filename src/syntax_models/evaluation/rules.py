"""Which rules and word translations a grammar has, and which of them go with its errors."""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.data.sources import Source
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import evaluate_pairs
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD, token_to_word
from syntax_models.pipelines.batches import (
    DEFAULT_BATCH_SIZE,
    generate_batch,
    map_by_length,
    target_length,
)
from syntax_models.pipelines.transduction import align_batch
from syntax_models.trees.alignment import Rewrite, rewrites

# The rule table is drawn from at most so many pairs, and has enough of a word after so many.
MOST_PAIRS, ENOUGH_USES = 2000, 30
ENTRIES_A_WORD = 3


def record_rules(model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> None:
    """Give a grammar its `rule_table`: the rewrites in the best derivations of training pairs."""
    seen: Counter[str] = Counter()
    chosen: list[tuple[str, str]] = []
    for pair in random.Random(0).sample(pairs, len(pairs)):
        words = tokenizer.split(pair.source)
        if len(chosen) < MOST_PAIRS and any(seen[word] < ENOUGH_USES for word in words):
            seen.update(words)
            chosen.append((pair.source, pair.target))
    align = partial(align_batch, model, tokenizer)
    alignments = map_by_length(align, chosen, target_length(tokenizer), DEFAULT_BATCH_SIZE)
    uses = Counter(rewrite for each in alignments if each for rewrite in rewrites(each))
    totals: Counter[tuple[str, bool]] = Counter()
    for (source, _, is_word), count in uses.items():
        totals[source, is_word] += count
    model.rule_table = {"words": [], "rules": []}
    for (source, target, is_word), count in uses.most_common():
        # A word may also write nothing, which no rewrite shows.
        chances = max(totals[source, is_word], seen[source] * is_word)
        entry = {"source": source, "target": target, "probability": round(count / chances, 4)}
        model.rule_table["words" if is_word else "rules"].append(entry | {"uses": count})


def list_rules(model: Any, tokenizer: Any) -> dict[str, Any]:
    """The `words` and `rules` of a grammar, each with its probability given its source.

    A model with no table gives what each word writes when it stands alone, and no rules.
    """
    _check_has_rules(model)
    if model.rule_table is not None:
        return model.rule_table
    vocabulary = tokenizer.get_vocab()
    words = [token_to_word(t) for t in sorted(vocabulary, key=vocabulary.get)[FIRST_WORD:]]
    sources = [Source(word) for word in words]
    alone = partial(generate_batch, model, tokenizer, num_return_sequences=ENTRIES_A_WORD)
    entries = [
        {"source": word, "target": each["generated_text"], "probability": round(chance, 4)}
        for word, results in zip(
            words, map_by_length(alone, sources, len, DEFAULT_BATCH_SIZE), strict=True
        )
        for each in results
        if (chance := math.exp(each["score"])) >= 0.01
    ]
    return {"words": entries, "rules": []}


def _check_has_rules(model: Any) -> None:
    if not hasattr(model, "align"):
        raise InputError(f"a {model.config.model_type} model has no rules to show")


def count_rules(
    model: Any,
    tokenizer: Any,
    pairs: Sequence[Pair],
    progress: Callable[[float], None] = lambda _: None,
    **generation: Any,
) -> dict[str, Any]:
    """The rewrites in the best derivations of the model's own outputs, commonest first.

    Each counts the `examples` that use it and how many of those are `wrong`, and gives the
    shortest source as its `example`, a wrong one if there is any.
    """
    _check_has_rules(model)
    results = evaluate_pairs(
        model, tokenizer, pairs, progress=lambda f: progress(f / 2), **generation
    )
    uses: Counter[Rewrite] = Counter()
    errors: Counter[Rewrite] = Counter()
    shown: dict[Rewrite, tuple[bool, int, str]] = {}
    wrong = without_output = 0
    for row, (pair, output) in enumerate(zip(results.pairs, results.predictions, strict=True)):
        is_right = output in results.references[row]
        (alignment,) = align_batch(model, tokenizer, [(pair.source, output)])
        wrong += not is_right
        without_output += alignment is None
        for rewrite in dict.fromkeys(rewrites(alignment) if alignment else ()):
            uses[rewrite] += 1
            errors[rewrite] += not is_right
            candidate = is_right, tokenizer.units.source.count(pair.source), str(pair.source)
            shown[rewrite] = min(candidate, shown.get(rewrite, candidate))
        progress((1 + (row + 1) / len(pairs)) / 2)

    def listed(is_word: bool) -> list[dict[str, Any]]:
        return [
            {"source": rewrite.source, "target": rewrite.target, "examples": examples}
            | {"wrong": errors[rewrite], "example": shown[rewrite][2]}
            for rewrite, examples in uses.most_common()
            if rewrite.is_word == is_word
        ]

    counts = {"examples": len(pairs), "wrong": wrong, "without_output": without_output}
    return counts | {"rules": listed(False), "words": listed(True)}
