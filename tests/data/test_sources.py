import random

import pytest
from transformers import DataCollatorForSeq2Seq

from syntax_models import InputError, QCFGTokenizer, Seq2SeqTokenizer
from syntax_models.data.sources import SourceFormat
from syntax_models.models.qcfg.forest import tree_of

MARKED = SourceFormat(emphasis_separator=";")
TREE = "(ROOT (S (NP (DT the) (NN dog)) (VP (VBD ran)) (. .)))"


@pytest.mark.parametrize(
    ("text", "sentence", "marks"),
    [
        ("a big dog ; big", "a big dog", (0, 1, 0)),
        ("a ; b c ; C", "a ; b c", (0, 0, 0, 1)),
        ("a b a ; a", "a b a", (1, 0, 1)),
        ("a b a c ; a c", "a b a c", (0, 0, 1, 1)),
        ("a b c ; c a", "a b c", (1, 0, 1)),
        ("a b ;", "a b", ()),
    ],
)
def test_the_marker_becomes_marks_only_when_asked(text, sentence, marks):
    assert (MARKED.read(text), MARKED.read(text).marks) == (sentence, marks)
    assert MARKED.read(MARKED.read(text)).marks == marks
    assert (SourceFormat().read(text), SourceFormat().read(text).marks) == (text, ())


def test_mistakes_are_named():
    with pytest.raises(InputError, match=r"f:3: .*'cat', is not in the sentence"):
        MARKED.read("a dog ; cat", origin="f:3")
    with pytest.warns(UserWarning, match="sentence ; word"):
        MARKED.read("a dog")
    for text, tree, message in [
        ("the cat ran .", TREE, "word 2 is 'cat' in the source, but 'dog'"),
        ("the dog", TREE, "2 words, but its tree has 4"),
        ("the dog ran .", TREE[:-1], "not closed"),
    ]:
        with pytest.raises(InputError, match=message):
            SourceFormat().read(text, tree=tree)


def test_the_model_gets_exactly_the_brackets_that_were_written():
    draw = random.Random(0)

    def write(start, end, spans):
        if end - start == 1:
            text = f"(T w{start})"
        else:
            split = draw.randrange(start + 1, end)
            spans.add((start, split, end))
            text = f"(X {write(start, split, spans)} {write(split, end, spans)})"
        return f"(U {text})" if draw.random() < 0.3 else text

    for size in list(range(2, 10)) * 10:
        spans = set()
        depths = SourceFormat(source_trees=True).read(write(0, size, spans)).split_depths
        assert (depths[0], min(depths[1:])) == (0, 1)
        assert set(tree_of(depths)) == spans


def test_the_tokenizer_saves_the_format_and_pads_its_columns(tmp_path):
    settings = {"copy": True, "source_trees": True, "emphasis_separator": ";"}
    QCFGTokenizer.from_texts([f"{TREE} ; dog"], ["x"], **settings).save_pretrained(tmp_path)
    tokenizer = QCFGTokenizer.from_pretrained(tmp_path)
    assert sorted(tokenizer.get_vocab())[5:] == ["dog", "ran", "the"]
    texts = [f"{TREE} ; dog", "(S (A zorp) (B ran)) ; zorp"]
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    assert batch["marks"].tolist() == [[0, 1, 0, 0], [1, 0, 0, 0]]
    assert batch["split_depths"].tolist() == [[0, 2, 1, 1], [0, 1, 0, 0]]
    assert tokenizer.decode(batch["copy_ids"][1, :2], source=texts[1]) == "zorp ran"
    collated = DataCollatorForSeq2Seq(tokenizer)([tokenizer(t, text_target="x") for t in texts])
    assert all(collated[name].equal(column) for name, column in batch.items())
    with pytest.raises(InputError, match="has no tree"):
        tokenizer("the dog ; dog")


def test_a_baseline_keeps_only_a_trees_words():
    tokenizer = Seq2SeqTokenizer.from_texts([TREE], ["x"], source_trees=True)
    assert tokenizer(TREE) == tokenizer("the dog ran .")
