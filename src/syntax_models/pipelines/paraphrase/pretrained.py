"""The paraphraser for a pretrained model: it asks what a sentence can take, writes, and checks."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import islice
from operator import or_
from typing import Any

import torch
from torch.nn.functional import logsigmoid
from torch.nn.utils.rnn import pad_sequence

from syntax_models.data.english.flaws import (
    UNCHANGED,
    loose_flaw,
    lost_words,
    named_flaw,
    own_words,
    usable_words,
)
from syntax_models.data.english.syntaxes import REWORDED, SYNTAXES, comparison
from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD, UNK
from syntax_models.models.sivae.pretrained import COMMON_PIECES
from syntax_models.pipelines.paraphrase import templates
from syntax_models.pipelines.paraphrase.base import Generation, Output, Paraphraser, Request, Result
from syntax_models.pipelines.paraphrase.spelling import Passage, read_passage
from syntax_models.trees.linear import template_of

MOST_CHARACTERS = 20_000
SENTENCES_AT_ONCE = 64
# Above these chances, a syntax applies if it is asked for, and is tried if it is not.
POSSIBLE, NATURAL = 0.5, 0.1
# With no template, a sentence gets so many more tries than the results that are wanted.
SPARE_TRIES = 2
# If the likeliest output has a flaw, so many more are looked at.
RETRY_BEAMS = 4
# A score's other parts, chosen on labelled rewrites of validation sentences.
CHANCE_WEIGHT, CHECK_WEIGHT = 1.5, 2.0
# For brackets, so many first pieces each get a beam, since a template shows most in how it starts.
OPENINGS, TEMPLATE_BEAMS = 8, 3
# Those outputs are ranked by their fit, by the words that they lose, and by whether they are new.
FIT_WEIGHT, LOST_WEIGHT, UNCHANGED_WEIGHT = 8.0, 1.0, 3.0
# A syntax that is asked for may score so far under `good_score`.
ALLOWANCE = 4.0

Chances = dict[str, tuple[float, float]]
"""By name: that a sentence can take it, and that it would be natural."""


@dataclass
class _Try:
    source: str
    syntax: str
    chance: float
    """That it is possible if it is asked for, and otherwise that it is natural."""
    is_asked: bool
    outputs: list[Output] = field(default_factory=list)

    @property
    def applies(self) -> bool:
        return self.chance > (POSSIBLE if self.is_asked else NATURAL)

    @property
    def best_score(self) -> float:
        """The part of a score that is known before anything is written. The rest is negative."""
        return CHANCE_WEIGHT * math.log(max(self.chance, 1e-9))


class PretrainedParaphraser(Paraphraser[Passage]):
    """With no template, it offers the named syntaxes that the sentence takes naturally."""

    def read_sentence(self, text: str, origin: str, keep: Sequence[re.Pattern[str]]) -> Passage:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"{origin}: the text has {len(text):,} characters, over the limit of "
                f"{MOST_CHARACTERS:,}. Give a paragraph at a time."
            )
        tokenizer, limit = self.tokenizer, self.model.config.max_sentence_length

        def is_unknown(word: str) -> bool:
            return tokenizer.normalize(word) != word or bool(tokenizer.unknown_words(word))

        tokenizer.normalize(text)  # Refuses what is not Unicode.
        passage = read_passage(text, keep, is_unknown)
        for sentence in passage.sentences:
            if (pieces := len(tokenizer.tokenize(sentence.plain))) > limit:
                raise InputError(
                    f"{origin}: a sentence has {pieces:,} pieces, over the limit of {limit:,} "
                    "(max_sentence_length)"
                )
        return passage

    def read_template(self, text: str) -> str | None:
        tokenizer = self.tokenizer
        if templates.is_auto(text):
            return None
        if name := templates.named_syntax(text, tokenizer.syntax_names):
            return name
        if templates.is_example(tokenizer, text):
            ids = self._encode(
                [read_passage(text, (), lambda _: False).sentences[0].plain]
            ).input_ids
            number = int(self.model.read(self.model.checked_words(ids)).template.argmax())
            text = next(islice(tokenizer.templates, number, None), "(S)")
        elif "(" not in text and len(text.split()) == 1:
            raise InputError(templates.unknown_name(text, tokenizer.syntax_names))
        return templates.parse_template(self.model.config, tokenizer, text)

    @torch.inference_mode()
    def rewrite(self, batch: list[Request[Passage]], generation: Generation) -> list[list[Output]]:
        count = self.result_count(generation)
        asked = [
            (each.plain, request.template) for request in batch for each in request.source.sentences
        ]
        found = (
            outputs
            for start in range(0, len(asked), SENTENCES_AT_ONCE)
            for outputs in self._rewrite(
                asked[start : start + SENTENCES_AT_ONCE], count, generation
            )
        )
        return [_joined(r.source, list(islice(found, len(r.source.sentences)))) for r in batch]

    def refusal(self, request: Request[Passage]) -> str:
        wanted = f"as {request.template}" if request.template else "in another syntax"
        return f"no result, as {request.quoted()} could not be safely rewritten {wanted}"

    def templates(self, top: int | None) -> list[dict[str, Any]]:
        names = (name for name in self.tokenizer.syntax_names if name in SYNTAXES)
        named = [
            {
                "template": name,
                "example": SYNTAXES[name].example,
                "rewritten": SYNTAXES[name].rewritten,
            }
            for name in names
        ]
        return [entry | {"count": 0, "share": 0.0} for entry in named] + super().templates(top)

    def sample(self, count: int, generation: Generation) -> list[Result]:
        return self.model.sample(count, **generation)  # It refuses, and says why.

    def interpolate(
        self, texts: tuple[str, str], steps: int, template: str | None, generation: Generation
    ) -> list[Result]:
        return self.model.interpolate(**self._encode(texts), steps=steps, **generation)  # Likewise.

    @torch.inference_mode()
    def accepts(self, source: str, output: str) -> bool:
        """Whether the checks would pass `output`, from any system, if its syntax were asked for."""
        (chances,), good = self._chances([source]), self.model.generation_config.good_score
        tries = [
            _Try(source, name, possible, is_asked=True)
            for name, (possible, _) in chances.items()
            if possible > POSSIBLE and not named_flaw(source, output, name)
        ]
        for each in tries:
            batch = self._encode([source], [each.syntax], text_target=[output])
            each.outputs = [Output(output, each.syntax, self.model(**batch).log_likelihood.item())]
        self._judge(tries, good)
        return any(not each.outputs[0].doubtful for each in tries)

    def _rewrite(
        self, asked: list[tuple[str, str | None]], count: int, generation: Generation
    ) -> list[list[Output]]:
        given = {key: value for key, value in generation.items() if key != "num_return_sequences"}
        settings = self.model.resolve_generation(given.pop("generation_config", None), given)
        chances = self._chances([text for text, _ in asked])
        groups = [
            _tries(text, template, own, settings.decline)[: count + SPARE_TRIES]
            for (text, template), own in zip(asked, chances, strict=True)
        ]
        # A template's results are its best few. Otherwise each result is of another syntax.
        ranks = count if asked[0][1] else 1
        self._attempt([each for group in groups for each in group[:count]], ranks, settings)
        for place in range(count, count + SPARE_TRIES):
            later = [own[place] for own in groups if _is_worth_trying(own, place, count, settings)]
            self._attempt(later, ranks, settings)
        return [_best(group, settings)[:count] for group in groups]

    def _attempt(self, tries: list[_Try], ranks: int, settings: Any) -> None:
        self._fit([each for each in tries if each.syntax.startswith("(")], ranks, settings)
        self._write([each for each in tries if not each.syntax.startswith("(")], ranks, settings)
        if ranks < RETRY_BEAMS and not settings.do_sample:
            failed = [
                t
                for t in tries
                if t.is_asked and t.syntax in SYNTAXES and all(o.flaw for o in t.outputs)
            ]
            self._write(failed, RETRY_BEAMS, settings)
            for each in failed:
                each.outputs = sorted(each.outputs, key=lambda output: bool(output.flaw))[:ranks]
        self._judge(tries, settings.good_score)

    def _fit(self, tries: list[_Try], ranks: int, settings: Any) -> None:
        """The likeliest output for a template is often the source, whatever its template."""
        beams = max(TEMPLATE_BEAMS, math.ceil(ranks / OPENINGS))
        self._write(tries, OPENINGS * beams, settings, OPENINGS)
        for each in filter(lambda each: each.outputs, tries):
            distinct = {output.text: output for output in each.outputs[::-1]}
            fits = self.model.read(self._encode([*distinct]).input_ids).template.log_softmax(1)
            for output, row in zip(distinct.values(), fits.tolist(), strict=True):
                fit = dict(zip(self.tokenizer.templates, row, strict=False))
                output.score += FIT_WEIGHT * fit.get(template_of(each.syntax), 0)
                output.score -= LOST_WEIGHT * len(lost_words(each.source, output.text))
                output.score -= UNCHANGED_WEIGHT * (output.flaw == UNCHANGED)
            each.outputs = sorted(
                distinct.values(), key=lambda o: (settings.decline and bool(o.flaw), -o.score)
            )[:ranks]

    def _judge(self, tries: list[_Try], good_score: float | None) -> None:
        """A sound rewrite is of a syntax that suits the source, and meets no objection."""
        named = [(t, o) for t in tries if t.syntax in SYNTAXES for o in t.outputs if not o.flaw]
        if named:
            texts = [comparison(each.syntax, each.source, output.text) for each, output in named]
            reading = self.model.read(self._encode(texts).input_ids)
            column = self.tokenizer.syntax_names.index(REWORDED)
            passes = logsigmoid(-reading.natural[:, column]).tolist()
            for (each, output), right in zip(named, passes, strict=True):
                output.score += each.best_score + CHECK_WEIGHT * right
        for each in tries:
            least = -math.inf if good_score is None else good_score - each.is_asked * ALLOWANCE
            for output in each.outputs:
                if not each.applies:
                    output.flaw = "does not apply"
                output.doubtful = output.flaw is not None or output.score < least

    def _chances(self, texts: Sequence[str]) -> list[Chances]:
        reading = self.model.read(self._encode(texts).input_ids)
        rows = torch.stack(reading[:2], 2).sigmoid().tolist()
        names = self.tokenizer.syntax_names
        return [
            {n: tuple(own) for n, own in zip(names, row, strict=True) if n in SYNTAXES}
            for row in rows
        ]

    def _write(self, tries: list[_Try], ranks: int, settings: Any, openings: int = 1) -> None:
        """Gives each its outputs, with the flaws that their words show."""
        for is_held in True, False:
            if not (own := [each for each in tries if (each.syntax != REWORDED) == is_held]):
                continue
            batch = self._encode([each.source for each in own], [each.syntax for each in own])
            stock = None
            if is_held:
                rows = [self._stock(each.source, each.syntax) for each in own]
                stock = pad_sequence(rows, batch_first=True).to(self.model.device)
            found = self.model.rewrite(
                batch.input_ids, batch.tree_ids, stock, settings, ranks, openings
            )
            texts = self.tokenizer.batch_decode(found.sequences, skip_special_tokens=True)
            written = zip(texts, found.sequences_scores.tolist(), strict=True)
            for each in own:
                each.outputs = [
                    Output(text, each.syntax, score, flaw=_flaw(each.source, text, each.syntax))
                    for text, score in islice(written, ranks)
                    if text and score > -math.inf
                ]

    def _stock(self, text: str, syntax: str) -> torch.Tensor:
        """The pieces of the words that may be used, each as often as it may be.

        Brackets get the commonest pieces too. Training seldom sets the rest against the right
        one, so they would get far more than their share.
        """
        pieces = Counter[int]()
        if syntax in SYNTAXES:
            words = usable_words(text, syntax)
        else:
            words = own_words(text, inflects=True)
            end = min(FIRST_WORD + COMMON_PIECES, self.tokenizer.vocab_size)
            pieces.update(dict.fromkeys(range(FIRST_WORD, end), 2))
        for spellings in words:
            pieces.update(self._pieces(spellings))
        pieces |= Counter[int](self.tokenizer(text).input_ids)
        return torch.tensor([*pieces.elements()])

    @cached_property
    def _pieces(self) -> Callable[[frozenset[str]], Counter[int]]:
        @lru_cache(1 << 12)
        def of(spellings: frozenset[str]) -> Counter[int]:
            rows = self.tokenizer([*spellings]).input_ids
            return reduce(or_, (Counter(row) for row in rows if UNK not in row), Counter())

        return of

    def _encode(self, texts: Sequence[str], syntaxes: Sequence[str] = (), **more: Any) -> Any:
        trees = [each if each.startswith("(") else f"({each})" for each in syntaxes] or None
        batch = self.tokenizer(list(texts), trees=trees, padding=True, return_tensors="pt", **more)
        return batch.to(self.model.device)


def _tries(text: str, template: str | None, chances: Chances, declines: bool) -> list[_Try]:
    if template:
        asked = _Try(text, template, chances.get(template, (1.0,))[0], is_asked=True)
        return [asked] if asked.applies or not declines else []
    offers = [_Try(text, name, min(own), is_asked=False) for name, own in chances.items()]
    offers.sort(key=lambda each: -each.chance)
    return [each for each in offers if each.applies] or offers[: not declines]


def _is_worth_trying(tries: list[_Try], place: int, count: int, settings: Any) -> bool:
    """Whether the try at `place` could give one of the results."""
    if place >= len(tries):
        return False
    bars = [output.score for output in _best(tries, settings) if not output.doubtful][count - 1 :]
    if settings.decline and settings.good_score is not None:
        bars.append(settings.good_score)
    return not bars or tries[place].best_score >= bars[0]


def _flaw(source: str, output: str, syntax: str) -> str | None:
    if syntax in SYNTAXES:
        return named_flaw(source, output, syntax)
    return loose_flaw(source, output, same_words=syntax != REWORDED)


def _best(tries: list[_Try], settings: Any) -> list[Output]:
    """One sentence's distinct outputs that may be shown, best first."""
    outputs = [output for each in tries for output in each.outputs]
    outputs.sort(key=lambda output: (bool(output.doubtful), bool(output.flaw), -output.score))
    distinct: dict[str, Output] = {}
    for output in outputs:
        is_enough = settings.min_score is None or output.score >= settings.min_score
        if is_enough and not (output.doubtful and settings.decline):
            distinct.setdefault(output.text, output)
    return list(distinct.values())


def _joined(passage: Passage, found: list[list[Output]]) -> list[Output]:
    """The nth result has each sentence's nth output, or its last."""
    results = []
    for rank in range(max(map(len, found))):
        chosen = [own[min(rank, len(own) - 1)] if own else None for own in found]
        made = [output for output in chosen if output]
        worst = max(made, key=lambda output: bool(output.doubtful))
        text = passage.joined([output.text if output else None for output in chosen])
        results.append(replace(worst, text=text, score=sum(output.score for output in made)))
    return results
