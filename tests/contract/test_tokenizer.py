"""The stock keywords of a tokenizer's call."""

import pytest
from transformers import AutoTokenizer

from syntax_models import InputError

TEXTS = ["jump and walk twice", "walk"]


def test_words_encode_as_their_text_does(subject):
    tokenizer, words = subject.tokenizer, [text.split() for text in TEXTS]
    tree = {"trees": "(S (NP) (VP))"} if hasattr(tokenizer, "encode_tree") else {}
    for texts, split in (TEXTS, words), (TEXTS[0], words[0]):
        expected = tokenizer(texts, text_target=texts, **tree)
        assert tokenizer(split, text_target=split, is_split_into_words=True, **tree) == expected
    assert tokenizer.encode(TEXTS[0]) == expected["input_ids"]
    with pytest.raises(InputError, match="is_split_into_words takes"):
        tokenizer(["walk", None], is_split_into_words=True)


def test_extra_columns_come_when_asked_for(subject):
    tokenizer, plain = subject.tokenizer, subject.tokenizer(TEXTS, padding=True)
    off = {"return_token_type_ids": False, "return_length": False, "return_offsets_mapping": False}
    assert tokenizer(TEXTS, padding=True, **off) == plain
    on = {f"return_{name}": True for name in ("length", "token_type_ids", "special_tokens_mask")}
    masks = plain["attention_mask"]
    assert tokenizer(TEXTS, padding=True, **on) == dict(plain) | {
        "length": list(map(sum, masks)),
        "token_type_ids": [[0] * len(row) for row in masks],
        "special_tokens_mask": [[1 - seen for seen in row] for row in masks],
    }
    with pytest.raises(InputError, match="does not take return_offsets_mapping"):
        tokenizer(TEXTS, return_offsets_mapping=True)


def test_truncation_cuts_to_the_model_s_limits(subject, model_type):
    config, text = subject.model.config, "jump " * 600
    if model_type == "pretrained_seq2seq":
        limits = [511, 511]  # T5 adds one piece to each side.
    elif hasattr(config, "max_sentence_length"):
        limits = [config.max_sentence_length] * 2
    else:
        limits = [config.max_source_length, config.max_target_length]
    cut = subject.tokenizer(text, text_target=text, truncation=True)
    assert [len(cut["input_ids"]), len(cut["labels"])] == limits
    assert subject.tokenizer.encode(text, truncation=True) == cut["input_ids"]
    assert len(subject.tokenizer(text)["input_ids"]) == 600
    own = AutoTokenizer.from_pretrained(subject.folder, model_max_length=3)
    assert len(own(text, truncation=True)["input_ids"]) == 3
