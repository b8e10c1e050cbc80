"""The paraphraser for a pretrained model: it asks what a sentence can take, writes, and checks."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import torch

from syntax_models.data.english.flaws import loose_flaw, named_flaw
from syntax_models.data.english.syntaxes import REWORDED, SYNTAXES
from syntax_models.errors import InputError
from syntax_models.pipelines.paraphrase import templates
from syntax_models.pipelines.paraphrase.base import Generation, Output, Paraphraser, Request, Result
from syntax_models.pipelines.paraphrase.spelling import Passage, read_passage

MOST_CHARACTERS = 20_000
SENTENCES_AT_ONCE = 64
# A sentence can take a syntax that it is asked for, or is offered one, above these chances.
POSSIBLE, NATURAL = 0.5, 0.5
# With no template, a sentence gets so many more tries than the results that are wanted.
SPARE_TRIES = 2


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
        """Whether the checks would pass `output`, from any system, under some named syntax."""
        (chances,), good = self._chances([source]), self.model.generation_config.good_score
        names = [
            n for n in SYNTAXES if chances[n][0] > POSSIBLE and not named_flaw(source, output, n)
        ]
        if not names:
            return False
        batch = self._encode([source] * len(names), names, text_target=[output] * len(names))
        return good is None or bool(self.model(**batch).log_likelihood.max() >= good)

    def _rewrite(
        self, asked: list[tuple[str, str | None]], count: int, generation: Generation
    ) -> list[list[Output]]:
        given = {key: value for key, value in generation.items() if key != "num_return_sequences"}
        config = given.pop("generation_config", None)
        settings = self.model.resolve_generation(config, given)
        given["generation_config"] = config
        chances = self._chances([text for text, _ in asked])
        pending = [
            [template] if template else _offered(own, settings.decline)[: count + SPARE_TRIES]
            for (_, template), own in zip(asked, chances, strict=True)
        ]
        found: list[list[Output]] = [[] for _ in asked]
        # A template's results are its best few. Otherwise each result is of another syntax.
        each = count if asked[0][1] else 1
        while True:
            jobs = []
            for row, names in enumerate(pending):
                wanted = count - sum(not output.doubtful for output in found[row])
                jobs += [(row, name) for name in names[: max(wanted, 0)]]
                del names[: max(wanted, 0)]
            if not jobs:
                break
            unfit = {job: chances[job[0]].get(job[1], (1.0,))[0] <= POSSIBLE for job in jobs}
            jobs = [job for job in jobs if not (unfit[job] and settings.decline)]
            outputs = self._write([(asked[row][0], name) for row, name in jobs], each, given)
            for (row, name), own in zip(jobs, outputs, strict=True):
                for output in own:
                    output.flaw = (
                        "does not apply" if unfit[row, name] else _flaw(asked[row][0], output)
                    )
                    is_unlikely = (
                        settings.good_score is not None and output.score < settings.good_score
                    )
                    output.doubtful = output.flaw is not None or is_unlikely
                    is_new = all(output.text != other.text for other in found[row])
                    is_enough = settings.min_score is None or output.score >= settings.min_score
                    if is_new and is_enough and not (output.doubtful and settings.decline):
                        found[row].append(output)
        return [sorted(own, key=lambda output: bool(output.doubtful))[:count] for own in found]

    def _chances(self, texts: Sequence[str]) -> list[dict[str, tuple[float, float]]]:
        """By name: that each sentence can take it, and that it would be natural."""
        reading = self.model.read(self._encode(texts).input_ids)
        rows = torch.stack(reading[:2], 2).sigmoid().tolist()
        names = self.tokenizer.syntax_names
        return [
            {n: tuple(own) for n, own in zip(names, row, strict=True) if n in SYNTAXES}
            for row in rows
        ]

    def _write(
        self, jobs: list[tuple[str, str]], each: int, given: dict[str, Any]
    ) -> list[list[Output]]:
        if not jobs:
            return []
        texts, syntaxes = zip(*jobs, strict=True)
        generated = self.model.generate(
            **self._encode(texts, syntaxes),
            **given,
            num_return_sequences=each,
            return_dict_in_generate=True,
        )
        written = self.tokenizer.batch_decode(generated.sequences, skip_special_tokens=True)
        rows = zip(written, generated.sequences_scores.tolist(), strict=True)
        return [
            [
                Output(text, syntax, score)
                for text, score in islice(rows, each)
                if text and score > -math.inf
            ]
            for syntax in syntaxes
        ]

    def _encode(self, texts: Sequence[str], syntaxes: Sequence[str] = (), **more: Any) -> Any:
        trees = [each if each.startswith("(") else f"({each})" for each in syntaxes] or None
        batch = self.tokenizer(list(texts), trees=trees, padding=True, return_tensors="pt", **more)
        return batch.to(self.model.device)


def _offered(chances: dict[str, tuple[float, float]], declines: bool) -> list[str]:
    names = [name for name in chances if min(chances[name]) > NATURAL]
    return names if names or declines else [max(chances, key=lambda name: chances[name][1])]


def _flaw(source: str, output: Output) -> str | None:
    if output.template in SYNTAXES:
        return named_flaw(source, output.text, output.template)
    return loose_flaw(source, output.text, same_words=output.template != REWORDED)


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
