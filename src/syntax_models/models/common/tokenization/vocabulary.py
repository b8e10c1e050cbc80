"""One side's vocabulary: its reserved ids, and how words are spelt in a `tokenizers.Tokenizer`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from syntax_models.data.units import Units
from syntax_models.errors import InputError

PAD = 0
UNK = 1
BOS = 2
EOS = 3
FIRST_WORD = 4


SPECIAL_TOKENS = {PAD: "<pad>", UNK: "<unk>", BOS: "<s>", EOS: "</s>"}
_LOOKS_SPECIAL = re.compile(r"\\*(?:" + "|".join(SPECIAL_TOKENS.values()) + ")")


def word_to_token(word: str) -> str:
    """Put a backslash before a word spelt like a special token, so that it has an id of its own."""
    return "\\" + word if _LOOKS_SPECIAL.fullmatch(word) else word


def token_to_word(token: str) -> str:
    return token.removeprefix("\\") if _LOOKS_SPECIAL.fullmatch(token) else token


def normalized(text: str, normalizer: normalizers.Normalizer) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected text, but got {type(text).__name__}: {text!r:.60}")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text!r:.60} is not valid Unicode. Pass text as UTF-8.") from None
    return normalizer.normalize_str(text)


def build_normalizer(lowercase: bool) -> normalizers.Normalizer:
    steps = [normalizers.NFC(), normalizers.Lowercase()] if lowercase else [normalizers.NFC()]
    return normalizers.Sequence(steps)


def build_vocabulary(texts: Iterable[str], min_count: int, lowercase: bool) -> Tokenizer:
    normalizer = build_normalizer(lowercase)
    counts = Counter(word for text in texts for word in Units().split(normalized(text, normalizer)))
    return number_words(counts, min_count, normalizer)


def number_words(
    counts: Counter[str], min_count: int, normalizer: normalizers.Normalizer
) -> Tokenizer:
    ids = {token: index for index, token in SPECIAL_TOKENS.items()}
    return with_words(ids, commonest_first(counts, min_count), normalizer)


def commonest_first(counts: Counter[str], min_count: int) -> list[str]:
    """By falling count, then by spelling, so that the order of the texts has no effect."""
    return sorted((w for w in counts if counts[w] >= min_count), key=lambda w: (-counts[w], w))


def with_words(
    known: Mapping[str, int], words: Iterable[str], normalizer: normalizers.Normalizer
) -> Tokenizer:
    """A vocabulary of the `known` tokens, and after them those of `words` that are new."""
    ids = dict(known)
    for word in words:
        ids.setdefault(word_to_token(word), len(ids))
    vocabulary = Tokenizer(models.WordLevel(ids, unk_token=SPECIAL_TOKENS[UNK]))
    vocabulary.normalizer = normalizer
    vocabulary.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return vocabulary


def load_vocabulary(file: Tokenizer | str | PathLike[str] | None, name: str) -> Tokenizer:
    if isinstance(file, Tokenizer):
        return file
    if file is None:
        raise InputError(
            f"The tokenizer's {name} is missing. Load a complete model folder, "
            "or build a new tokenizer with from_texts()."
        )
    try:
        return Tokenizer.from_file(str(file))
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"{file}: not a readable vocabulary ({error}).") from None
