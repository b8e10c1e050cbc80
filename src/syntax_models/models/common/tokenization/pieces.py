"""A pretrained model's subword pieces, under ids that follow our reserved ones."""

import json
import re
from typing import Any

from tokenizers import Tokenizer

from syntax_models.models.common.tokenization.vocabulary import FIRST_WORD, SPECIAL_TOKENS, UNK

# A unigram score that loses to any other spelling.
_LAST_RESORT = -1e4


def pieces_of(
    base: Any, normalizer: Any, characters: set[str], avoided: re.Pattern[str] | None = None
) -> Tokenizer:
    """The base's pieces under our ids. Its normaliser goes, since NFKC would write `ʰ` as `h`.

    A unigram model spells text without the pieces that match `avoided`.
    """
    layout = json.loads(base.backend_tokenizer.to_str())
    layout |= dict.fromkeys(("normalizer", "post_processor", "truncation", "padding"))
    layout["added_tokens"], model = [], layout["model"]
    names = {index: name for name, index in base.get_vocab().items()}
    reserved = set(base_ids_of(base)["reserved"])
    # No text is cut into a piece that holds a space, so a written `</s>` stays text.
    pieces = [f"<reserved {i}>" if i in reserved else names[i] for i in range(max(names) + 1)]

    def build(added: list[str]) -> Tokenizer:
        spellings = [*SPECIAL_TOKENS.values(), *pieces, *added]
        if model["type"] == "Unigram":
            last = [*spellings[:FIRST_WORD], *(filter(avoided.search, pieces) if avoided else ())]
            scores = dict(model["vocab"]) | dict.fromkeys(last, _LAST_RESORT)
            least = min(score for _, score in model["vocab"])
            own = {"vocab": [[s, scores.get(s, least)] for s in spellings], "unk_id": UNK}
        else:
            own = {"vocab": {spelling: index for index, spelling in enumerate(spellings)}}
            own["unk_token"] = SPECIAL_TOKENS[UNK]
        tokenizer = Tokenizer.from_str(json.dumps(layout | {"model": model | own}))
        tokenizer.normalizer = normalizer
        return tokenizer

    # Doubled, because a piece may have a character only at the start of a word.
    known = build([])
    return build([each for each in sorted(characters) if UNK in known.encode(2 * each).ids])


def base_ids_of(base: Any) -> dict[str, Any]:
    """The `size`, the ids around a `source` and before a `target`, and those that are no text."""
    ids = set(base.get_vocab().values())
    gaps = set(range(max(ids))) - ids

    def ends(**text: str) -> list[list[int]]:
        probe = base(**text, return_special_tokens_mask=True)
        row, special = probe["input_ids"], probe["special_tokens_mask"]
        return [row[: special.index(0)], row[len(row) - special[::-1].index(0) :]]

    return {
        "size": max(ids) + 1,
        "source": ends(text="a"),
        "target": ends(text_target="a")[0],
        "end": base.eos_token_id,
        "unknown": base.eos_token_id if base.unk_token_id is None else base.unk_token_id,
        "reserved": sorted({*base.all_special_ids, *base.added_tokens_decoder, *gaps}),
    }
