"""`auto`: the templates that suit a sentence are those in which the model rewrites it best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from syntax_models.data.english import final_marks, tokenize
from syntax_models.pipelines.paraphrase.flaws import is_unchanged
from syntax_models.pipelines.paraphrase.phrases import unbind
from syntax_models.pipelines.paraphrase.syntax import own_template
from syntax_models.pipelines.paraphrase.text import Request, Result, distinct
from syntax_models.trees.linear import parse_syntax

Rewrite = Callable[[Sequence[Request], Mapping[str, Any]], list[list[Result]]]

TRIED = 40
"""The commonest templates, each of which gets a narrow search."""
SEARCHED = 6
"""The best of those, which get the full search."""
_NARROW = {
    "num_beams": 3,
    "num_return_sequences": 1,
    "do_sample": False,
    "temperature": 1.0,
    "latent_temperature": 0.0,
    "min_score": -1e9,
}


def rewrite_freely(
    model: Any, tokenizer: Any, rewrite: Rewrite, request: Request, generation: Mapping[str, Any]
) -> list[Result]:
    """Results in templates other than the sentence's own, best first, and doubtful ones last."""
    own = own_template(model, tokenizer, request.words)
    known = map(parse_syntax, islice(tokenizer.templates, TRIED))
    tried = [replace(request, syntax=syntax) for syntax in known if syntax != own]
    if not tried:
        return []
    narrow = zip(tried, rewrite(tried, {**generation, **_NARROW}), strict=True)
    suited = [(each, found[0]) for each, found in narrow if found and _is_rewrite(each, found[0])]
    best = [each for each, _ in sorted(suited, key=lambda pair: _rank(pair[1]))[:SEARCHED]]
    if not best:
        return []
    results = [each for found in rewrite(best, generation) for each in found]
    return sorted(distinct([each for each in results if _is_rewrite(request, each)]), key=_rank)


def _rank(result: Result) -> tuple[bool, float]:
    return result.get("doubtful", False), -result["score"]


def _is_rewrite(request: Request, result: Result) -> bool:
    """Not the source again, and a question only if that was."""
    before, text = unbind(request.words), result["generated_text"]
    asks = ["?" in final_marks(words) for words in (before, tokenize(text))]
    return asks[0] == asks[1] and not is_unchanged(before, text)
