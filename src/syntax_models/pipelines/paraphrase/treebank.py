"""The paraphraser for models that read and write Treebank tokens: the paper's, and the VAE."""

import math
import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch

from syntax_models.data import english
from syntax_models.data.english.syntaxes import SYNTAXES
from syntax_models.errors import InputError
from syntax_models.models.common.modeling import evaluating
from syntax_models.models.common.sentences.generation import draws_and_ranks
from syntax_models.pipelines.paraphrase import templates
from syntax_models.pipelines.paraphrase.base import Generation, Output, Paraphraser, Request, Result
from syntax_models.trees.linear import template_of
from syntax_models.validation import MAX_RESULTS

OVERDRAW = 4
"""Draws for each result that is asked for, since draws repeat themselves."""
FAR_LONGER = 4
"""Times the median training sentence. Anything past the longest one counts as far longer too."""
MOST_UNSEEN = 5
"""Warnings of templates that training never saw."""

_NEEDS_PRETRAINED = "needs a pretrained paraphraser, such as sivae/t5-paraphrase trains"

Words = Sequence[str]


@dataclass(frozen=True)
class Tokens:
    words: Words
    """As the model takes them, one for each id."""
    plain: Words
    """As the Treebank splits them."""
    content: frozenset[int] = frozenset()
    """The stems of the content words, if the model knows them."""

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        return english.detokenize(self.plain)


class TreebankParaphraser(Paraphraser[Tokens]):
    """With no template, the syntax is drawn from the prior."""

    def read_sentence(self, text: str, origin: str, keep: Sequence[re.Pattern[str]]) -> Tokens:
        if keep:
            raise InputError(f"keeping spans {_NEEDS_PRETRAINED}")
        tokenizer, limit = self.tokenizer, self.model.config.max_sentence_length
        words = tokenizer.split(text)  # Quicker than `tokenize`, so a huge text is refused at once.
        words = words if len(words) > limit else english.tokenize(text)
        if len(words) > limit:
            raise InputError(
                f"{origin}: the sentence has {len(words):,} words, over the limit of {limit:,} "
                "(max_sentence_length). Give one sentence at a time."
            )
        source = self.prepare(words)
        if 0 < min(tokenizer.longest_length, FAR_LONGER * tokenizer.typical_length) < len(source):
            self.notes.count("long", origin, lambda: self._too_long(source))
        if any(self._ends_sentence(a) and b.istitle() for a, b in pairwise(source.words)):
            advice = "give one sentence at a time, or expect a poor result"
            self.notes.count("several", origin, lambda: advice)
        return source

    def read_template(self, text: str) -> str | None:
        tokenizer, unseen = self.tokenizer, self.notes.unseen_templates
        if name := templates.named_syntax(text, list(SYNTAXES)):
            raise InputError(f"asking for {name!r} by name {_NEEDS_PRETRAINED}")
        if templates.is_auto(text) or templates.is_example(tokenizer, text):
            raise InputError(
                f"{text[:40]!r} is not a template or a tree. Only a model with a bag, such as "
                f"sivae/paraphrase trains, takes an example sentence or {templates.AUTO}. "
                + templates.suggest_templates(tokenizer, text)
            )
        template = templates.parse_template(self.model.config, tokenizer, text)
        top = template_of(template)
        if top not in tokenizer.templates and template not in unseen and len(unseen) < MOST_UNSEEN:
            nearest = templates.suggest_templates(tokenizer, top)
            unseen[template] = f"no training sentence had the template {top}. {nearest}"
        return template

    @torch.inference_mode()
    def rewrite(self, batch: list[Request[Tokens]], generation: Generation) -> list[list[Output]]:
        given, count = dict(generation), self.result_count(generation)
        config = given.pop("generation_config", None)
        given.pop("num_return_sequences", None)
        settings = self.model.resolve_generation(config, given)
        is_random = draws_and_ranks(settings, count)[0] > 1
        each = min(count * OVERDRAW, MAX_RESULTS) if is_random else count
        generated = self.model.generate(
            **self.encode([r.source.words for r in batch], [r.template for r in batch]),
            **given,
            generation_config=config,
            num_return_sequences=each,
            return_dict_in_generate=True,
        )
        found = []
        for number, request in enumerate(batch):
            rows = range(number * each, (number + 1) * each)
            outputs = self.decode(generated, rows, request.source.words, request.template)
            found.append(distinct(outputs)[:count])
        if (good_score := getattr(settings, "good_score", None)) is not None:
            for request, outputs in zip(batch, found, strict=True):
                for output in outputs:
                    output.flaw = self.flaw(request.source, output.words)
                    output.doubtful = output.flaw is not None or output.score < good_score
        return found

    def refusal(self, request: Request[Tokens]) -> str:
        return f"no output was found for {request.quoted()}"

    @torch.inference_mode()
    def sample(self, count: int, generation: Generation) -> list[Result]:
        if not hasattr(self.model, "sample"):
            kind = self.model.config.model_type
            raise InputError(f"a {kind} model needs a source: use `predict`")
        generated = self.model.sample(count, **generation)
        return [output.result() for output in self.decode(generated, range(count), ())]

    @torch.inference_mode()
    def interpolate(
        self, texts: tuple[str, str], steps: int, template: str | None, generation: Generation
    ) -> list[Result]:
        [template] = self.read_templates(None if template is None else [template])
        numbered = enumerate(texts, 1)
        ends = [self.requests(t, [template], f"sentence {n}")[0].source.words for n, t in numbered]
        if not all(ends):
            raise InputError("both sentences of an interpolation need words")
        self.notes.warn()
        batch = self.encode(ends, [template or self.own_template(words) for words in ends])
        generated = self.model.interpolate(**batch, steps=steps, **generation)
        outputs = self.decode(generated, range(steps), [*ends[0], ".", *ends[1]], template)
        return [output.result() for output in outputs]

    def latents(self, sources: list[Tokens]) -> list[list[float]]:
        with evaluating(self.model):
            words = self.encode(source.words for source in sources).input_ids
            return (
                self.model.sentence_posterior(self.model.checked_words(words)).mean[:, 0].tolist()
            )

    def prepare(self, words: Words) -> Tokens:
        self.notes.unknown.add(self.tokenizer.join(words))
        return Tokens(words, words)

    def own_template(self, words: Words) -> str | None:
        """A sentence's template, if the model can tell it."""
        return None

    def flaw(self, source: Tokens, output: Words) -> str | None:
        """What shows, whatever its score, that an output is no good paraphrase."""
        if is_unchanged(source.plain, output):
            return "is the sentence unchanged"
        marks = *english.PAIRED_MARKS, *english.PAIRED_MARKS.values()
        if [word for word in source.plain if word in marks] != [w for w in output if w in marks]:
            return "has lost or moved a quote or a bracket"
        return None

    def encode(self, sentences: Iterable[Words], syntax: Sequence[str | None] = ()) -> Any:
        """The model's arguments, on its device."""
        texts = list(map(self.tokenizer.join, sentences))
        trees = {"trees": syntax} if any(syntax) else {}
        batch = self.tokenizer(texts, **trees, padding=True, return_tensors="pt")
        return batch.to(self.model.device)

    def decode(
        self, generated: Any, rows: range, source: Words, template: str | None = None
    ) -> list[Output]:
        """Rows as running text. Each has the template asked for, or else its decoded tree's."""
        tokenizer, trees, outputs = self.tokenizer, generated.get("tree_sequences"), []
        spellings, copied = self._spellings(source), tokenizer.join(source)
        for row in rows:
            ids, score = generated["sequences"][row], float(generated["sequences_scores"][row])
            text = tokenizer.decode(ids, skip_special_tokens=True, source=copied)
            words = [spellings.get(word, word) for word in tokenizer.split(text, target=True)]
            tree = None if trees is None else tokenizer.decode_tree(trees[row])
            top = template_of(template or tree or "") or None
            tree = tree if tree and self.model.config.syntax == "tree" else None
            outputs.append(Output(self.running_text(words), top, score, tree))
        return outputs

    def running_text(self, words: Words) -> str:
        return english.detokenize(english.capitalize(words))

    def _spellings(self, source: Words) -> ChainMap[str, str]:
        """The source's capitals, but for those that only start a sentence; then training's."""
        own: dict[str, str] = {}
        unknown = self.tokenizer.unknown_words
        for place, word in enumerate(source):
            if word.islower():
                own[word] = word
            elif not (english.starts_sentence(source, place) and word.istitle()) or unknown(word):
                own.setdefault(word.lower(), word)
        return ChainMap(own, self.tokenizer.spellings)

    def _ends_sentence(self, word: str) -> bool:
        """An inner full stop stays on its word. Training had `Dr.` so, but not `left.`"""
        unknown = self.tokenizer.unknown_words
        stopped = word.endswith(".") and len(word) > 2 and unknown(word) and not unknown(word[:-1])
        return word in ("?", "!") or bool(stopped)

    def _too_long(self, source: Tokens) -> str:
        return (
            f"{len(source):,} tokens is far longer than the training sentences (median "
            f"{self.tokenizer.typical_length}, longest {self.tokenizer.longest_length}), "
            "so expect a poor result"
        )


def distinct(outputs: Iterable[Output]) -> list[Output]:
    """The best output for each text, best first."""
    kept: dict[str, Output] = {}
    for output in sorted(outputs, key=lambda output: -output.score):
        if output.text and output.score > -math.inf:
            kept.setdefault(output.text, output)
    return list(kept.values())


def is_unchanged(source: Words, output: Words) -> bool:
    """Whether the output is the source again, but for capitals, quotes and full stops."""
    before, after = (
        [word.lower().rstrip(".") for word in words if word not in ("``", "''", ".")]
        for words in (source, output)
    )
    return after == before
