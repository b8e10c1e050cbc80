"""The paraphraser for a model with a bag, which copies words and can read a sentence's template.

Such a model copies a word that it does not know exactly, and once. So a phrase that has to stay
whole is bound into one word that no vocabulary holds, and unbound again in the output.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice

from syntax_models.data import english
from syntax_models.data.english.syntaxes import SYNTAXES
from syntax_models.pipelines.paraphrase import treebank
from syntax_models.pipelines.paraphrase.base import Generation, Output, Paraphraser, Request
from syntax_models.pipelines.paraphrase.templates import is_auto, is_example, named_syntax
from syntax_models.pipelines.paraphrase.treebank import Tokens, TreebankParaphraser, Words
from syntax_models.trees.linear import template_of

TRIED = 40
"""The commonest templates, each of which gets a narrow search under `auto`."""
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
_BOND = "\ufdd0"  # Unicode keeps this code for a program's internal use.

Span = tuple[int, int]


class BagParaphraser(TreebankParaphraser):
    """With no template, it picks those in which it rewrites the sentence best."""

    def read_template(self, text: str) -> str | None:
        if is_auto(text):
            return None
        if is_example(self.tokenizer, text) and not named_syntax(text, list(SYNTAXES)):
            text = self.own_template(self.prepare(english.tokenize(text)).words)
        return super().read_template(text)

    def rewrite(self, batch: list[Request[Tokens]], generation: Generation) -> list[list[Output]]:
        if not batch:
            return []
        if batch[0].template:
            return super().rewrite(batch, generation)
        count = self.result_count(generation)
        return [self._auto(request, generation)[:count] for request in batch]

    def refusal(self, request: Request[Tokens]) -> str:
        cause = "no other template suits"
        if request.template:
            cause = f"the template {request.template} does not suit"
        return f"no result, as {cause} {request.quoted()} within max_length"

    def latents(self, sources: list[Tokens]) -> list[list[float]]:
        return Paraphraser.latents(self, sources)  # It refuses: the words go by the bag.

    def prepare(self, words: Words) -> Tokens:
        """Bind the phrases. If there is no final mark, add the one that the reader prefers."""
        if english.first_word(words) is not None:
            words = _bind(words, [*_enclosed(words), *self._names(words), *self._numbers(words)])
            marks = [mark for mark in ".?" if not self.tokenizer.unknown_words(mark)]
            if marks and not {".", "?", "!", "..."} & set(english.final_marks(words)):
                ended = [[*words, mark] for mark in marks]
                words = ended[int(self.model.read(self.encode(ended).input_ids).fluency.argmax())]
        plain = _unbind(words)
        return Tokens(words, plain, self._content(plain))

    def own_template(self, words: Words) -> str:
        ids = self.model.read_templates(self.encode([words]).input_ids)[0]
        return template_of(self.tokenizer.decode_tree(ids))

    def flaw(self, source: Tokens, output: Words) -> str | None:
        flaw = super().flaw(source, output)
        if flaw is None and self._content(output) != source.content:
            return "has lost or added a content word"
        return flaw

    def running_text(self, words: Words) -> str:
        return super().running_text(_unbind(words))

    def _auto(self, request: Request[Tokens], generation: Generation) -> list[Output]:
        """Outputs in templates other than the sentence's own, best first and doubtful ones last."""
        source, own = request.source, self.own_template(request.source.words)
        known = islice(self.tokenizer.templates, TRIED)
        tried = [replace(request, template=template) for template in known if template != own]
        narrow = zip(tried, self.rewrite(tried, {**generation, **_NARROW}), strict=True)
        suited = [(each, o) for each, found in narrow for o in found if _is_rewrite(source, o)]
        best = [each for each, _ in sorted(suited, key=lambda pair: _rank(pair[1]))[:SEARCHED]]
        outputs = (output for found in self.rewrite(best, generation) for output in found)
        return sorted(treebank.distinct(o for o in outputs if _is_rewrite(source, o)), key=_rank)

    def _content(self, words: Words) -> frozenset[int]:
        ids = self.encode([list(filter(str.isalpha, words))]).input_ids
        stems, is_content, _ = self.model.look_up(ids)
        return frozenset(stems[is_content].tolist())

    def _names(self, words: Words) -> Iterator[Span]:
        """Runs of capitals in which training had some word as an ordinary one, or not at all."""
        tokenizer = self.tokenizer
        if not any(word.islower() for word in words):  # A heading's capitals show nothing.
            return

        def is_name(place: int) -> bool:
            word, folded = words[place], "".join(tokenizer.words(words[place]))
            if not word[0].isupper() or word == "I":
                return False
            known_name = folded in tokenizer.spellings or tokenizer.unknown_words(word)
            return bool(known_name) or not english.starts_sentence(words, place)

        def is_unfamiliar(word: str) -> bool:
            folded = "".join(tokenizer.words(word))
            if folded == word:
                return bool(tokenizer.unknown_words(word))
            return folded not in tokenizer.spellings or folded in words

        for start, end in _runs(list(map(is_name, range(len(words))))):
            if any(map(is_unfamiliar, words[start:end])):
                yield start, end

    def _numbers(self, words: Words) -> Iterator[Span]:
        """Runs of figures, and of kept words that are neither names nor negations."""
        tokenizer, negations = self.tokenizer, self.model.config.negations.split()
        *_, kept = self.model.look_up(self.encode([words]).input_ids[0])

        def is_number(word: str, is_kept: bool) -> bool:
            plain = word.islower() and word not in negations and word not in tokenizer.spellings
            return word[0].isdigit() or (is_kept and plain and not tokenizer.unknown_words(word))

        runs = _runs(list(map(is_number, words, kept.tolist())))
        return ((start, end) for start, end in runs if end - start > 1)


def _rank(output: Output) -> tuple[bool, float]:
    return bool(output.doubtful), -output.score


def _is_rewrite(source: Tokens, output: Output) -> bool:
    """Not the source again, and a question only if that was."""
    asks = ["?" in english.final_marks(words) for words in (source.plain, output.words)]
    return asks[0] == asks[1] and not treebank.is_unchanged(source.plain, output.words)


def _bind(words: Words, spans: list[Span]) -> list[str]:
    ends = dict(sorted(spans))  # The longest span from each start.
    bound: list[str] = []
    reach = 0
    for place, word in enumerate(words):
        if place < reach:
            bound[-1] += word + _BOND
        else:
            bound.append(word + _BOND * (place in ends))
        reach = max(reach, ends.get(place, 0))
    return bound


def _unbind(words: Words) -> list[str]:
    return [part for word in words for part in word.split(_BOND) if part]


def _enclosed(words: Words) -> Iterator[Span]:
    """Quotations, and asides with the word before. Marks around the whole sentence bind nothing."""
    opened: list[int] = []
    for place, word in enumerate(words):
        if word in english.PAIRED_MARKS:
            opened.append(place)
        elif opened and word == english.PAIRED_MARKS[words[opened[-1]]]:
            start = opened.pop()
            start -= start > 0 and word != "''"
            if english.first_word([*words[:start], *words[place + 1 :]]) is not None:
                yield start, place + 1


def _runs(flags: list[bool]) -> Iterator[Span]:
    for flag, group in groupby(range(len(flags)), flags.__getitem__):
        if flag:
            places = list(group)
            yield places[0], places[-1] + 1
