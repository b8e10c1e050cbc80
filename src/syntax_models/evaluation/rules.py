"""Which rules and word translations a grammar uses on a data set, and which go with its errors."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from syntax_models.data.pairs import Pair
from syntax_models.errors import InputError
from syntax_models.evaluation.pairs import evaluate_pairs
from syntax_models.pipelines.transduction import align_batch
from syntax_models.trees.alignment import Rewrite, rewrites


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
    if not hasattr(model, "align"):
        raise InputError(f"a {model.config.model_type} model has no rules to show")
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
