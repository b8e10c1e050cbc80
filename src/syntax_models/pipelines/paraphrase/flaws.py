"""What shows, whatever its score, that a result is no good paraphrase."""

from collections.abc import Sequence
from typing import Any

from syntax_models.data.english import PAIRED_MARKS, tokenize
from syntax_models.models.sivae.bag.lexicon import CONTENT
from syntax_models.pipelines.paraphrase.phrases import unbind
from syntax_models.pipelines.paraphrase.syntax import has_bag


def flaw(model: Any, tokenizer: Any, words: Sequence[str], text: str) -> str | None:
    source, output = unbind(words), tokenize(text)
    if not source:  # A sample has nothing to keep.
        return None
    if is_unchanged(source, text):
        return "is the sentence unchanged"
    marks = *PAIRED_MARKS, *PAIRED_MARKS.values()
    if [word for word in source if word in marks] != [word for word in output if word in marks]:
        return "has lost or moved a quote or a bracket"
    if has_bag(model) and _content(model, tokenizer, source) != _content(model, tokenizer, output):
        return "has lost or added a content word"
    return None


def is_unchanged(source: Sequence[str], text: str) -> bool:
    """Whether `text` is the source again, but for capitals, quotes and full stops."""
    before, after = (
        [word.lower().rstrip(".") for word in words if word not in ("``", "''", ".")]
        for words in (source, tokenize(text))
    )
    return after == before


def _content(model: Any, tokenizer: Any, words: Sequence[str]) -> set[int]:
    text = " ".join(filter(str.isalpha, words))
    ids = tokenizer([text], return_tensors="pt")["input_ids"][0].to(model.device)
    lexicon = model.sentence_decoder.lexicon
    return set(lexicon.stems(ids)[lexicon.classes(ids) == CONTENT].tolist())
