"""`auto`: the templates that suit a sentence are those in which the model rewrites it best."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from syntax_models.data.raw_text import tokenize
from syntax_models.pipelines.paraphrase_syntax import own_template
from syntax_models.pipelines.paraphrase_text import Request, Result, distinct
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
    """Results in templates other than the sentence's own, best first."""
    own = own_template(model, tokenizer, request.words)
    known = map(parse_syntax, islice(tokenizer.templates, TRIED))
    tried = [replace(request, syntax=syntax) for syntax in known if syntax != own]
    if not tried:
        return []
    scores = [
        max((each["score"] for each in found if _is_rewrite(request, each)), default=-math.inf)
        for found in rewrite(tried, {**generation, **_NARROW})
    ]
    suited = (place for place, score in enumerate(scores) if score > -math.inf)
    best = sorted(suited, key=lambda place: -scores[place])[:SEARCHED]
    if not best:
        return []
    results = rewrite([tried[place] for place in best], generation)
    return distinct([each for found in results for each in found if _is_rewrite(request, each)])


def _is_rewrite(request: Request, result: Result) -> bool:
    """Not the source again, and with its last mark, so that a statement stays a statement."""
    before = [word.lower() for word in request.words]
    after = tokenize(result["generated_text"].lower())
    if any(map(str.isalnum, before[-1])):
        return before not in (after, after[:-1])
    return before != after and (before[-1] == "?") == (after[-1:] == ["?"])
