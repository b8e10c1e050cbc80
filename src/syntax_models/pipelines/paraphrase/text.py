"""Between raw text and a sentence model's words, with what the user should be told on the way."""

import math
import warnings
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from textwrap import shorten
from typing import Any

from syntax_models.data.english import (
    capitalize,
    detokenize,
    starts_sentence,
    tokenize,
)
from syntax_models.errors import InputError
from syntax_models.pipelines.base import UnknownWords
from syntax_models.pipelines.paraphrase.flaws import flaw
from syntax_models.pipelines.paraphrase.phrases import unbind
from syntax_models.pipelines.paraphrase.syntax import (
    AUTO,
    bag_words,
    doubt_about,
    has_bag,
    read_syntax,
    reads_templates,
)
from syntax_models.trees.linear import format_symbols, parse_syntax, template_symbols

Result = dict[str, Any]

FAR_LONGER = 4
"""Times the median training sentence. Anything past the longest one counts as far longer too."""
_MOST_DOUBTS = 5


@dataclass(frozen=True)
class Request:
    """One sentence, and the syntax to aim for if there is one."""

    words: Sequence[str]
    syntax: Sequence[str] | None = None
    origin: str = ""


class RequestReader:
    """Checks any number of requests in constant memory. `warn` tells what it noticed, once."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model, tokenizer
        self._unknown = UnknownWords(tokenizer)
        self._doubts: dict[Sequence[str], str] = {}
        self._noticed: dict[str, tuple[str, int]] = {}

    def syntax(self, text: Any, origin: str = "") -> Sequence[str] | None:
        """None for `auto`, which leaves the choice to the model."""
        if isinstance(text, str) and text.strip().lower() == AUTO and has_bag(self._model):
            return None
        try:
            symbols = tuple(read_syntax(self._model, self._tokenizer, text))
        except InputError as error:
            raise InputError(f"{origin}: {error}" if origin else str(error)) from None
        wanted = symbols not in self._doubts and len(self._doubts) < _MOST_DOUBTS
        if wanted and (doubt := doubt_about(self._tokenizer, symbols)):
            self._doubts[symbols] = doubt
        return symbols

    def words(self, text: Any, origin: str) -> list[str]:
        if not isinstance(text, str):
            raise InputError(f"{origin}: a sentence is a string, not {type(text).__name__}")
        tokenizer, limit = self._tokenizer, self._model.config.max_sentence_length
        words = text.split()
        words = words if len(words) > limit else tokenize(text)
        if len(words) > limit:
            raise InputError(
                f"{origin}: the sentence has {len(words):,} words, over the limit of {limit:,} "
                "(max_sentence_length). Give one sentence at a time."
            )
        if has_bag(self._model):  # A bag copies any word.
            words = bag_words(self._model, tokenizer, words)
        else:
            self._unknown.add(" ".join(words))
        if 0 < min(tokenizer.longest_length, FAR_LONGER * tokenizer.typical_length) < len(words):
            self._notice(
                "long",
                f"{origin}: {len(words):,} tokens is far longer than the training sentences "
                f"(median {tokenizer.typical_length}, longest {tokenizer.longest_length}), "
                "so expect a poor result",
            )
        if any(self._ends_sentence(word) and after.istitle() for word, after in pairwise(words)):
            self._notice(
                "several", f"{origin}: give one sentence at a time, or expect a poor result"
            )
        return words

    def refused(self, request: Request) -> None:
        text = _quoted(request)
        if not has_bag(self._model):
            cause = f"no output was found for {text}"
        elif request.syntax is None:
            cause = f"no result, as no other template suits {text} within max_length"
        else:
            template = format_symbols(request.syntax)
            cause = f"no result, as the template {template} does not suit {text} within max_length"
        self._notice("refused", f"{request.origin}: {cause}")

    def doubted(self, request: Request, result: Result) -> None:
        cause = flaw(self._model, self._tokenizer, request.words, result["generated_text"])
        cause = cause or f"scores only {result['score']:.1f}"
        template = f"the template {result['template']}" if request.syntax else "the best template"
        self._notice(
            "doubted",
            f"{request.origin}: {template} may not suit {_quoted(request)}: a result {cause}",
        )

    def warn(self) -> None:
        self._unknown.warn()
        for doubt in self._doubts.values():
            warnings.warn(doubt, stacklevel=3)
        for first, count in self._noticed.values():
            warnings.warn(f"{first} ({count:,} such in all)", stacklevel=3)

    def _notice(self, kind: str, message: str) -> None:
        first, count = self._noticed.get(kind, (message, 0))
        self._noticed[kind] = first, count + 1

    def _ends_sentence(self, word: str) -> bool:
        """An inner full stop stays on its word. Training had `Dr.` so, but not `left.`"""
        unknown = self._tokenizer.unknown_words
        stopped = word.endswith(".") and len(word) > 2 and unknown(word) and not unknown(word[:-1])
        return word in ("?", "!") or bool(stopped)


def read_results(
    model: Any, tokenizer: Any, generated: Mapping[str, Any], requests: Sequence[Request]
) -> list[Result]:
    """A result for each generated row. `requests` holds the one that each row answers.

    `template` is the one asked for, or else the decoded tree's. A model of full trees adds `tree`.
    """
    results, trees = [], generated.get("tree_sequences")
    for row, request in enumerate(requests):
        ids, source = generated["sequences"][row], " ".join(request.words)
        words = tokenizer.decode(ids, skip_special_tokens=True, source=source).split()
        spellings = _spellings(tokenizer, request.words)
        text = detokenize(capitalize(unbind([spellings.get(word, word) for word in words])))
        tree = "" if trees is None else tokenizer.decode_tree(trees[row])
        syntax = request.syntax or (parse_syntax(tree) if tree else None)
        result: Result = {
            "generated_text": text,
            "template": format_symbols(template_symbols(syntax)) if syntax else None,
            "score": float(generated["sequences_scores"][row]),
        }
        if (good := generated.get("good_score")) is not None:
            flawed = flaw(model, tokenizer, request.words, text) is not None
            result["doubtful"] = flawed or result["score"] < good
        results.append(result | {"tree": tree} if tree and not reads_templates(model) else result)
    return results


def distinct(results: Sequence[Result]) -> list[Result]:
    """The best result for each text, best first."""
    kept: dict[str, Result] = {}
    for result in sorted(results, key=lambda result: -result["score"]):
        if result["generated_text"] and result["score"] > -math.inf:
            kept.setdefault(result["generated_text"], result)
    return list(kept.values())


def _quoted(request: Request) -> str:
    return repr(shorten(detokenize(unbind(request.words)), 60, placeholder="..."))


def _spellings(tokenizer: Any, source: Sequence[str]) -> Mapping[str, str]:
    """The source's capitals, but for those that only start a sentence; then training's."""
    own: dict[str, str] = {}
    for place, word in enumerate(source):
        if word.islower():
            own[word] = word
        elif not (starts_sentence(source, place) and word.istitle()) or tokenizer.unknown_words(
            word
        ):
            own.setdefault(word.lower(), word)
    return ChainMap(own, tokenizer.spellings)
