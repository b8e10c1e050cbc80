"""Between raw text and a sentence model's words, with what the user should be told on the way."""

import math
import warnings
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from syntax_models.data.raw_text import capitalize, detokenize, first_word, tokenize
from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase_syntax import (
    AUTO,
    doubt_about,
    has_bag,
    read_syntax,
    reads_templates,
)
from syntax_models.pipelines.unknown_words import UnknownWords
from syntax_models.trees.linear import format_symbols, parse_syntax, template_symbols

Result = dict[str, Any]

FAR_LONGER = 4
"""Times the median training sentence. Anything past the longest one counts as far longer too."""
_MOST_DOUBTS = 5
_BEFORE_A_CAPITAL = {"``", "`", ".", "?", "!", ":"}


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
        self._long, self._first_long = 0, ""
        self._refused, self._first_refused = 0, Request(())
        self._doubted, self._first_doubted = 0, ""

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
        if 0 < min(tokenizer.longest_length, FAR_LONGER * tokenizer.typical_length) < len(words):
            self._long += 1
            self._first_long = self._first_long or f"{origin}: {len(words):,} tokens"
        if not has_bag(self._model):  # A bag copies any word.
            self._unknown.add(" ".join(words))
        return words

    def refused(self, request: Request) -> None:
        self._first_refused = self._first_refused if self._refused else request
        self._refused += 1

    def doubted(self, request: Request, result: Result) -> None:
        if not self._doubted:
            same = is_unchanged(request.words, result["generated_text"])
            cause = "is the sentence unchanged" if same else f"scores only {result['score']:.1f}"
            self._first_doubted = (
                f"{request.origin}: the template {result['template']} may not suit "
                f"{_quoted(request)}: a result {cause}"
            )
        self._doubted += 1

    def warn(self) -> None:
        self._unknown.warn()
        for doubt in self._doubts.values():
            warnings.warn(doubt, stacklevel=3)
        if self._long:
            warnings.warn(
                f"{self._first_long} is far longer than the training sentences (median "
                f"{self._tokenizer.typical_length}, longest {self._tokenizer.longest_length}), "
                f"so expect a poor result ({self._long:,} such in all)",
                stacklevel=3,
            )
        if self._doubted:
            warnings.warn(f"{self._first_doubted} ({self._doubted:,} such in all)", stacklevel=3)
        if self._refused:
            warnings.warn(f"{self._refusal()} ({self._refused:,} such in all)", stacklevel=3)

    def _refusal(self) -> str:
        request = self._first_refused
        text = _quoted(request)
        if not has_bag(self._model):
            return f"{request.origin}: no output was found for {text}"
        if request.syntax is None:
            return f"{request.origin}: no result, as no other template suits {text}"
        template = format_symbols(request.syntax)
        return f"{request.origin}: no result, as the template {template} does not suit {text}"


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
        text = detokenize(capitalize(words, _spellings(tokenizer, request.words)))
        tree = "" if trees is None else tokenizer.decode_tree(trees[row])
        syntax = request.syntax or (parse_syntax(tree) if tree else None)
        result: Result = {
            "generated_text": text,
            "template": format_symbols(template_symbols(syntax)) if syntax else None,
            "score": float(generated["sequences_scores"][row]),
        }
        if (good := generated.get("good_score")) is not None:
            result["doubtful"] = result["score"] < good or is_unchanged(request.words, text)
        results.append(result | {"tree": tree} if tree and not reads_templates(model) else result)
    return results


def distinct(results: Sequence[Result]) -> list[Result]:
    """The best result for each text, best first."""
    kept: dict[str, Result] = {}
    for result in sorted(results, key=lambda result: -result["score"]):
        if result["generated_text"] and result["score"] > -math.inf:
            kept.setdefault(result["generated_text"], result)
    return list(kept.values())


def is_unchanged(source: Sequence[str], text: str) -> bool:
    """Whether `text` is the source again, but for capitals and a full stop that it lacked."""
    before, after = [word.lower() for word in source], tokenize(text.lower())
    return after in (before, [*before, "."])


def unfamiliar_names(tokenizer: Any, source: Sequence[str]) -> list[int]:
    """The places of words whose capitals show a name, where training had an ordinary word."""
    capitals = [p for p, word in enumerate(source) if word[0].isupper() and not _initial(source, p)]
    if not any(word.islower() for word in source):  # A heading's capitals show nothing.
        return []
    folded = {place: "".join(tokenizer.words(source[place])) for place in capitals}
    return [
        p for p, word in folded.items() if word != source[p] and word not in tokenizer.spellings
    ]


def _initial(source: Sequence[str], place: int) -> bool:
    return place == first_word(source) or (place > 0 and source[place - 1] in _BEFORE_A_CAPITAL)


def _quoted(request: Request) -> str:
    return repr(shorten(detokenize(request.words), 60, placeholder="..."))


def _spellings(tokenizer: Any, source: Sequence[str]) -> Mapping[str, str]:
    """The source's capitals, but for those that only start a sentence; then training's."""
    own: dict[str, str] = {}
    for place, word in enumerate(source):
        if word.islower():
            own[word] = word
        elif not (_initial(source, place) and word.istitle()) or tokenizer.unknown_words(word):
            own.setdefault(word.lower(), word)
    return ChainMap(own, tokenizer.spellings)
