"""What every kind of paraphraser offers to the pipeline, the commands and evaluation.

Each of those calls `read_templates`, `requests`, `paraphrase` and at the end `notes.warn`.
"""

import re
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from textwrap import shorten
from typing import Any, Generic, TypeVar

from syntax_models.data.english import tokenize
from syntax_models.errors import InputError
from syntax_models.models.common.generation_arguments import first_given
from syntax_models.models.common.sentences.generation import check_count
from syntax_models.pipelines.base import UnknownWords, is_many
from syntax_models.pipelines.paraphrase.templates import reads_syntax

Result = dict[str, Any]
Generation = Mapping[str, Any]
Source = TypeVar("Source", bound=Sized)
"""A sentence in a paraphraser's own form. `len` sorts it into a batch, and `str` is its text."""


@dataclass(frozen=True)
class Request(Generic[Source]):
    """One sentence and one template. With None, the model picks the syntax."""

    source: Source
    template: str | None
    origin: str

    def quoted(self) -> str:
        return repr(shorten(str(self.source), 60, placeholder="..."))


@dataclass
class Output:
    """A result, and what the paraphraser's checks found."""

    text: str
    template: str | None
    score: float
    tree: str | None = None
    doubtful: bool | None = None
    """None if it was not checked."""
    flaw: str | None = None
    """Why it is doubtful, if not for its score alone."""

    @cached_property
    def words(self) -> list[str]:
        return tokenize(self.text)

    def result(self) -> Result:
        extras = {"doubtful": self.doubtful, "tree": self.tree}
        result = {"generated_text": self.text, "template": self.template, "score": self.score}
        return result | {key: value for key, value in extras.items() if value is not None}


class Notes:
    """What the user should be told, gathered over any number of requests in constant memory."""

    def __init__(self, tokenizer: Any) -> None:
        self.unknown = UnknownWords(tokenizer)
        self.unseen_templates: dict[str, str] = {}
        self._first: dict[str, str] = {}
        self._counts = Counter[str]()

    def count(self, kind: str, origin: str, message: Callable[[], str]) -> None:
        """Only the first of a kind is shown, so only its message is built."""
        if kind not in self._first:
            self._first[kind] = f"{origin}: {message()}"
        self._counts[kind] += 1

    def warn(self) -> None:
        self.unknown.warn()
        counted = (f"{self._first[kind]} ({n:,} such in all)" for kind, n in self._counts.items())
        for message in chain(self.unseen_templates.values(), counted):
            warnings.warn(message, stacklevel=3)


class Paraphraser(ABC, Generic[Source]):
    """A model and its tokenizer, for the length of one call or one file."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer, self.notes = model, tokenizer, Notes(tokenizer)

    @abstractmethod
    def read_sentence(self, text: str, origin: str, keep: Sequence[re.Pattern[str]]) -> Source:
        """Raw text as `rewrite` takes it. What `keep` matches must come out as it is."""

    @abstractmethod
    def read_template(self, text: str) -> str | None:
        """What a person typed, checked and in its standard spelling. None is `auto`."""

    @abstractmethod
    def rewrite(self, batch: list[Request[Source]], generation: Generation) -> list[list[Output]]:
        """Each request's checked outputs, best first, or none. All have a template, or none has."""

    @abstractmethod
    def refusal(self, request: Request[Source]) -> str:
        """Why a request has no output."""

    @abstractmethod
    def sample(self, count: int, generation: Generation) -> list[Result]:
        """Draws from the prior, unpicked and in the order drawn."""

    @abstractmethod
    def interpolate(
        self, texts: tuple[str, str], steps: int, template: str | None, generation: Generation
    ) -> list[Result]:
        """One result at each of `steps` points from the first sentence's latent to the second's."""

    def latents(self, sources: list[Source]) -> list[list[float]]:
        """The posterior mean of each one's z_x."""
        raise InputError(
            "this model reads a sentence word by word, and no one latent holds it. Use one such "
            "as sivae/reconstruction trains"
        )

    def templates(self, top: int | None) -> list[dict[str, Any]]:
        """The templates to offer a user."""
        if not hasattr(self.tokenizer, "templates"):
            raise InputError("this model was not trained on trees, so it has no templates")
        if top is not None and top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        total = sum(self.tokenizer.templates.values())
        return [
            {"template": template, "count": count, "share": count / total}
            for template, count in list(self.tokenizer.templates.items())[:top]
        ]

    def result_count(self, generation: Generation) -> int:
        count = first_given(self.model, generation, "num_return_sequences", default=1)
        check_count("num_return_sequences", count)
        return count

    def read_templates(self, given: Any, origin: str = "") -> list[str | None]:
        """The distinct templates in a text or a list of texts. With None, the model picks."""
        if given is None:
            return [None]
        templates = []
        try:
            for text in given if is_many(given) else [given]:
                if not reads_syntax(self.model):
                    raise InputError(f"a {self.model.config.model_type} model takes no template")
                if not isinstance(text, str):
                    raise InputError(f"a template is a string, not {type(text).__name__}")
                templates.append(self.read_template(text))
        except InputError as error:
            raise InputError(f"{origin}: {error}" if origin else str(error)) from None
        if not templates:
            raise InputError("the list of templates is empty")
        return list(dict.fromkeys(templates))

    def requests(
        self,
        text: Any,
        templates: Sequence[str | None],
        origin: str,
        keep: Sequence[re.Pattern[str]] = (),
    ) -> list[Request[Source]]:
        if not isinstance(text, str):
            raise InputError(f"{origin}: a sentence is a string, not {type(text).__name__}")
        source = self.read_sentence(text, origin, keep)
        return [Request(source, template, origin) for template in templates]

    def paraphrase(
        self, groups: Sequence[Sequence[Request[Source]]], batch_size: int, generation: Generation
    ) -> list[list[Result]]:
        """For each group of requests, the results of each in turn. An empty sentence has none."""
        requests = list(chain.from_iterable(groups))
        order = [place for place, request in enumerate(requests) if request.source]
        order.sort(key=lambda place: len(requests[place].source))
        found: dict[int, list[Output]] = {}
        for auto in False, True:
            places = (place for place in order if (requests[place].template is None) == auto)
            while batch := list(islice(places, batch_size)):
                outputs = self.rewrite([requests[place] for place in batch], generation)
                found.update(zip(batch, outputs, strict=True))
        for place in sorted(found):
            self._note_failure(requests[place], found[place])
        results = (map(Output.result, found.get(place, [])) for place in range(len(requests)))
        return [list(chain.from_iterable(islice(results, len(group)))) for group in groups]

    def _note_failure(self, request: Request[Source], outputs: list[Output]) -> None:
        if not outputs:
            self.notes.count("refused", request.origin, lambda: self.refusal(request))
        elif doubtful := [output for output in outputs if output.doubtful]:
            self.notes.count("doubtful", request.origin, lambda: _doubt(request, doubtful[0]))


def read_patterns(given: Any) -> list[re.Pattern[str]]:
    """None, one or several regular expressions."""
    try:
        return [
            re.compile(each)
            for each in (given if is_many(given) else [given] * (given is not None))
        ]
    except (re.error, TypeError) as error:
        raise InputError(f"keep: {given!r:.80} is not a regular expression ({error})") from None


def _doubt(request: Request[Any], output: Output) -> str:
    template = f"the template {output.template}" if request.template else "the best template"
    cause = output.flaw or f"scores only {output.score:.1f}"
    return f"{template} may not suit {request.quoted()}: a result {cause}"
