"""A pretrained model's subword pieces, behind the units and sources of the other tokenizers."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from transformers import AutoTokenizer

from syntax_models.errors import InputError
from syntax_models.models.common.hub import pretrained
from syntax_models.models.common.tokenization.pairs import Seq2SeqTokenizer
from syntax_models.models.common.tokenization.pieces import base_ids_of, pieces_of
from syntax_models.models.common.tokenization.vocabulary import (
    BOS,
    EOS,
    PAD,
    UNK,
    word_to_token,
)

# Stand-ins for a space among spaced characters, and for SentencePiece's own sign for a space. Both
# are white space to Python, so no normalised text holds them, and not to `tokenizers`.
_SPACE, _SPACE_SIGN = "\x1e", "\x1f"


class PretrainedSeq2SeqTokenizer(Seq2SeqTokenizer):
    """Ids are pieces: the reserved ids, then the pretrained model's, then the added characters.

    Words are still those of the units, in `split`, `words` and whatever counts them. `base_ids`
    holds what the model needs to know of the pretrained vocabulary, in that vocabulary's own ids.
    """

    def __init__(self, *args: Any, base_ids: Mapping[str, Any] | None = None, **kwargs: Any):
        self.base_ids = dict(base_ids or {})
        super().__init__(*args, base_ids=self.base_ids, **kwargs)
        self.model_input_names = ["input_ids", "attention_mask"]

    @classmethod
    def from_texts(  # type: ignore[override]
        cls,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        pretrained_model: str,
        **settings: Any,
    ) -> Self:
        """The pieces of a Hub id or folder, and a new one for each character that they lack."""
        sources, targets = list(sources), list(targets)
        words = Seq2SeqTokenizer.from_texts(sources, targets, **settings)
        base = pretrained.load(AutoTokenizer, *pretrained.pin(pretrained_model))
        if not hasattr(base, "backend_tokenizer") or base.eos_token_id is None:
            raise InputError(
                f"{pretrained_model}: cannot be fine-tuned here: its tokenizer needs an end token "
                "and a tokenizer.json"
            )
        texts = [_spelt(words, words.read_source(source)) for source in sources]
        texts += [_spelt(words, target, target=True) for target in targets]
        characters = set("".join(texts)) - {" "}
        pieces = pieces_of(base, words._source.normalizer, characters)
        options = {
            name: words.init_kwargs[name]
            for name in ("source_units", "target_units", "learnt_units", *vars(words.source_format))
        }
        tokenizer = cls(pieces, pieces, base_ids=base_ids_of(base), **options)
        for target in dict.fromkeys(targets):
            written = tokenizer.decode(tokenizer(text_target=target)["input_ids"])
            if written != tokenizer.normalize(target):
                raise InputError(
                    f"{pretrained_model}: its tokenizer turns the target {target!r:.80} into "
                    f"{written!r:.80}; choose another model.pretrained_model"
                )
        return tokenizer

    def settings(self) -> dict[str, Any]:
        """Both sides have the same pieces, but not because a recipe asked for it."""
        return super().settings() | {"joint": False}

    def take_limits(self, config: Mapping[str, Any]) -> None:
        """Those of the pretrained network, which count pieces, less the ones that it adds."""
        network = config.get("pretrained_config") or {}
        if positions := network.get("max_position_embeddings", network.get("n_positions")):
            self.model_max_length = positions - sum(map(len, self.base_ids["source"]))
            self.target_limit = positions - 1 - len(self.base_ids["target"])

    def add_tokens(self, *args: Any, **kwargs: Any) -> int:
        raise InputError("this tokenizer takes no new words: it spells them in pieces")

    def unknown_words(self, text: str, target: bool = False) -> list[str]:
        """The distinct words that hold a character with no piece."""
        return [
            word
            for word in dict.fromkeys(self.words(text, target))
            if UNK in self._target.encode(word.replace("▁", _SPACE_SIGN)).ids
        ]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        text = self._target.decoder.decode(tokens)
        if self.target_units == "characters":
            text = text.replace(" ", "")
        return " ".join(text.replace(_SPACE_SIGN, "▁").replace(_SPACE, " ").split())

    def _tokenize(self, text: str, target: bool = False, **kwargs: Any) -> list[str]:
        return self._target.encode(_spelt(self, text, target)).tokens

    def _batch_of_words(self, texts: Any, target: bool = False) -> list[list[str]]:
        one = isinstance(texts, str) or not isinstance(texts, Iterable)
        return [self._tokenize(text, target) for text in ([texts] if one else texts)]

    def _source_id(self, word: str) -> int:
        return self._source.token_to_id(word_to_token(word)) or UNK

    def _word_columns(self, sources: Any) -> dict[str, list[list[Any]]]:
        return {}

    def _decode(  # type: ignore[override]
        self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any
    ) -> str:
        hidden = (PAD, BOS, EOS) if skip_special_tokens else ()
        ids = [token_ids] if isinstance(token_ids, int) else token_ids
        shown = [index for index in ids if index >= 0 and index not in hidden]
        return self.convert_tokens_to_string(list(map(self._convert_id_to_token, shown)))


def _spelt(tokenizer: Seq2SeqTokenizer, text: str, target: bool = False) -> str:
    """The text as the pretrained model sees it: `F r o s c h ⟨N NOM PL⟩`, or `a big dog ; big`."""
    units, spelt = tokenizer.units[target], tokenizer.normalize(text)
    words = units.split(spelt)
    if units.kind == "characters":
        spelt = " ".join(word.replace(" ", _SPACE) for word in words)
    elif units.lowercase or units.marks is not None:
        spelt = units.join(words, {pair: " " * bool(g) for pair, g in units.gaps(spelt).items()})
    if marks := getattr(text, "marks", ()):
        marked = " ".join(word for word, mark in zip(text.split(), marks, strict=True) if mark)
        spelt += f" ; {marked.lower() if units.lowercase else marked}"
    if tags := getattr(text, "tags", ()):
        spelt += " " + "".join(tags).replace("⟩⟨", " ")
    return spelt.replace("▁", _SPACE_SIGN)
