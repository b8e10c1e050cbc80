"""The Neural QCFG's tokenizer."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from transformers import AutoTokenizer

from syntax_models.data.sources import Source
from syntax_models.data.units import is_mark
from syntax_models.models.common.hub import pretrained
from syntax_models.models.common.tokenization import PIECES
from syntax_models.models.common.tokenization.pairs import PairTokenizer
from syntax_models.trees.brackets import brackets_in

# The values of `word_shapes`. 0 is padding.
LOWER, TITLE, UPPER, NUMBER, MARK, OTHER, BRACKET, TAG = range(1, 9)


class QCFGTokenizer(PairTokenizer):
    """Whole words with no start or end token: each id is one leaf of a tree.

    For the span grammar, `word_shapes=True` adds that column: each word's capitals, or that it is a
    mark or a feature's tag. With a `pretrained_encoder`, `piece_ids` holds the first pieces of each
    word in that encoder's vocabulary, each plus 1, so that 0 is padding.
    """

    def __init__(
        self,
        *args: Any,
        word_shapes: bool = False,
        pretrained_encoder: str | None = None,
        encoder_revision: str | None = None,
        **kwargs: Any,
    ) -> None:
        if pretrained_encoder is not None and encoder_revision is None:
            pretrained_encoder, encoder_revision = pretrained.pin(pretrained_encoder)
        self.word_shapes = word_shapes
        self.pretrained_encoder, self.encoder_revision = pretrained_encoder, encoder_revision
        super().__init__(
            *args,
            word_shapes=word_shapes,
            pretrained_encoder=pretrained_encoder,
            encoder_revision=encoder_revision,
            **kwargs,
        )
        self.model_input_names += ["word_shapes"] if word_shapes else []
        self.model_input_names += ["piece_ids"] if pretrained_encoder else []

    @cached_property
    def encoder_tokenizer(self) -> Any:
        return pretrained.load(AutoTokenizer, str(self.pretrained_encoder), self.encoder_revision)

    def _word_columns(self, sources: Sequence[Source]) -> dict[str, list[list[Any]]]:
        columns = super()._word_columns(sources)
        rows = [(self.units.source.split(source), len(source.tags)) for source in sources]
        if self.word_shapes:
            columns["word_shapes"] = [
                [*(_shape(word, self.brackets) for word in words), *[TAG] * tags]
                for words, tags in rows
            ]
        if self.pretrained_encoder and (distinct := [*{w: 0 for row, _ in rows for w in row}]):
            # The space makes a byte-level vocabulary give the pieces that start a word.
            encoded = self.encoder_tokenizer([f" {w}" for w in distinct], add_special_tokens=False)
            pieces = {
                word: [*(piece + 1 for piece in ids), *[0] * PIECES][:PIECES]
                for word, ids in zip(distinct, encoded["input_ids"], strict=True)
            }
            columns["piece_ids"] = [
                [*map(pieces.__getitem__, words), *[[0] * PIECES] * tags] for words, tags in rows
            ]
        return columns


@lru_cache(1 << 14)
def _shape(word: str, brackets: str) -> int:
    if brackets_in(word, brackets):
        return BRACKET
    tests = {
        LOWER: str.islower,
        TITLE: str.istitle,
        UPPER: str.isupper,
        NUMBER: str.isdigit,
        MARK: is_mark,
    }
    return next((shape for shape, test in tests.items() if test(word)), OTHER)
