import copy
import json

import pytest
import torch
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import DataCollatorForSeq2Seq

from syntax_models.errors import InputError
from syntax_models.models.common.tokenization.vocabulary import BOS, EOS, FIRST_WORD, PAD, UNK
from syntax_models.models.qcfg.tokenization_qcfg import QCFGTokenizer

AWKWARD = r"f ( x ) t(est) <unk> <pad> <s> </s> \<pad> \\<s> a<unk>b ; <script> =SUM(1) \ n't ."


def build(**options):
    """Source ids: a 4, b 5, c 6. Target ids: X 4, Y 5, b 6."""
    return QCFGTokenizer.from_texts(["a b", "a c"], ["X Y", "X b"], **options)


def test_each_side_has_its_own_ids():
    tokenizer = build()
    encoded = tokenizer("a\xa0b\t zorp", text_target="b X a")
    assert encoded == {"input_ids": [4, 5, UNK], "attention_mask": [1, 1, 1], "labels": [6, 4, UNK]}
    assert tokenizer(text_target="b X")["input_ids"] == [6, 4]
    assert tokenizer.encode("a b") == [4, 5]
    assert tokenizer.all_special_ids == [BOS, EOS, UNK, PAD]
    assert tokenizer.unknown_words("X a z X") == ["X", "z"]
    assert tokenizer.unknown_words("X a z X", target=True) == ["a", "z"]


def test_a_joint_vocabulary_counts_both_sides():
    tokenizer = build(joint=True, min_count=2, lowercase=True)
    assert tokenizer.vocab_size == tokenizer.target_vocab_size == len(tokenizer) == FIRST_WORD + 3
    encoded = tokenizer("A b x c", text_target="a B X c")
    assert encoded["input_ids"] == encoded["labels"] == [4, 5, 6, UNK]


def test_composed_and_decomposed_accents_are_one_word():
    assert QCFGTokenizer.from_texts(["é"], ["x"])("e\u0301")["input_ids"] == [FIRST_WORD]


def test_awkward_words_are_ordinary_words():
    tokenizer = QCFGTokenizer.from_texts([AWKWARD], [AWKWARD])
    encoded = tokenizer(AWKWARD, text_target=AWKWARD)
    assert sorted(encoded["labels"]) == list(range(FIRST_WORD, FIRST_WORD + len(AWKWARD.split())))
    assert tokenizer.encode(AWKWARD) == encoded["input_ids"]
    assert tokenizer.decode(encoded["labels"], skip_special_tokens=True) == AWKWARD
    assert build()("<pad> <s>")["input_ids"] == [UNK, UNK]


def test_skipping_special_tokens_keeps_an_unknown_word():
    ids = [BOS, 4, UNK, EOS, PAD, -100]
    assert build().decode(ids, skip_special_tokens=True) == "X <unk>"
    assert build().decode(ids) == "<s> X <unk> </s> <pad>"


@pytest.mark.parametrize("bad", [["X", None], ["X"], 7, ["X", "\udc80"]])
def test_an_error_in_the_targets_changes_nothing(bad):
    tokenizer = build()
    with pytest.raises(InputError):
        tokenizer(["a", "b"], text_target=bad)
    assert tokenizer.encode("b") == tokenizer("b")["input_ids"] == [5]


def test_copy_ids_point_at_a_words_first_place():
    tokenizer = build(copy=True)
    source = "b zorp a zorp"
    encoded = tokenizer(source, text_target="zorp X a b lost")
    assert encoded["copy_ids"] == [6, 7 + 1, 7 + 2, 7 + 1]
    assert encoded["labels"] == [7 + 1, 4, 7 + 2, 6, UNK]
    assert tokenizer.decode(encoded["labels"], source=source) == "zorp X a b <unk>"
    assert tokenizer.decode(encoded["labels"]) == "<unk> X <unk> b <unk>"


def test_a_source_serves_each_of_its_results():
    rows = torch.tensor([[7, PAD], [4, 7], [7, 8], [PAD, PAD]])
    decoded = build(copy=True).batch_decode(rows, skip_special_tokens=True, sources=["p", "q r"])
    assert decoded == ["p", "X p", "q r", ""]
    with pytest.raises(InputError, match="4 sequences for 3 sources"):
        build().batch_decode(rows, sources=["p", "q", "r"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*AWKWARD.split(), "X", "b"])).map(" ".join))
def test_any_source_can_be_copied_back(text):
    tokenizer = build(copy=True)
    encoded = tokenizer(text, text_target=text)
    assert encoded["labels"] == encoded["copy_ids"]
    assert tokenizer.decode(encoded["labels"], skip_special_tokens=True, source=text) == text


def test_empty_texts_keep_their_rows():
    tokenizer = build(copy=True)
    batch = tokenizer(["", "a b", ""], padding=True, return_tensors="pt")
    assert batch["input_ids"].tolist() == [[0, 0], [4, 5], [0, 0]]
    assert batch["copy_ids"].tolist() == [[0, 0], [7, 6], [0, 0]]
    batch = tokenizer(["", " "], text_target=["", ""], padding=True, return_tensors="pt")
    assert {(value.shape, value.dtype) for value in batch.values()} == {((2, 0), torch.long)}
    assert tokenizer.batch_decode(batch["labels"]) == ["", ""]
    assert tokenizer([])["input_ids"] == []


def test_truncation_and_padding_side_reach_every_column():
    options = {"truncation": True, "max_length": 2, "padding": "max_length", "padding_side": "left"}
    batch = build(copy=True)(["a b c", "b"], text_target=["X", "X Y X"], **options)
    assert batch["input_ids"] == [[4, 5], [0, 5]]
    assert batch["copy_ids"] == [[7, 6], [0, 6]]
    assert batch["labels"] == [[0, 4], [4, 5]]


def test_dataset_columns_and_the_stock_collator():
    data = Dataset.from_dict({"source": ["a b", "", "zorp"], "target": ["X", "X Y", "zorp"]})
    tokenizer = build(copy=True)
    encoded = Dataset.from_dict(dict(tokenizer(data["source"], text_target=data["target"])))
    batch = DataCollatorForSeq2Seq(tokenizer)(list(encoded))
    assert batch["labels"].tolist() == [[4, -100], [4, 5], [7, -100]]
    assert batch["copy_ids"].tolist() == [[7, 6], [0, 0], [7, 0]]
    assert batch["attention_mask"].tolist() == [[1, 1], [0, 0], [1, 0]]


def test_saving_loading_and_copying_keep_everything(tmp_path):
    tokenizer = QCFGTokenizer.from_texts([AWKWARD], ["<pad> Y"], lowercase=True, copy=True)
    tokenizer.save_pretrained(tmp_path / "first")
    QCFGTokenizer.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    expected = tokenizer(AWKWARD, text_target="y <pad> F")
    for other in QCFGTokenizer.from_pretrained(tmp_path / "second"), copy.deepcopy(tokenizer):
        assert other(AWKWARD, text_target="y <pad> F") == expected
    assert all(str(tmp_path) not in file.read_text() for file in (tmp_path / "second").iterdir())


def test_a_newer_or_damaged_save_is_refused(tmp_path):
    build().save_pretrained(tmp_path)
    (tmp_path / "target_vocab.json").write_text("{")
    with pytest.raises(InputError, match=r"target_vocab\.json: not a readable"):
        QCFGTokenizer.from_pretrained(tmp_path)
    (tmp_path / "target_vocab.json").unlink()
    with pytest.raises(InputError, match=r"target_vocab\.json is missing"):
        QCFGTokenizer.from_pretrained(tmp_path)
    file = tmp_path / "tokenizer_config.json"
    config = json.loads(file.read_text())
    file.write_text(json.dumps({**config, "format_version": config["format_version"] + 1}))
    with pytest.raises(InputError, match="Upgrade syntax-models"):
        QCFGTokenizer.from_pretrained(tmp_path)


def test_a_word_that_is_cut_off_is_not_copied():
    cut = build(copy=True)("p q r", text_target="r p", truncation=True, max_length=2)
    assert cut["copy_ids"] == [7, 8] and cut["labels"] == [UNK, 7]


def test_truncation_with_no_limit_says_so():
    with pytest.warns(UserWarning, match="nothing is truncated"):
        assert build()("a b", truncation=True)["input_ids"] == [4, 5]
