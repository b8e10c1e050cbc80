import gc
import tracemalloc
from itertools import islice

import pytest

from syntax_models.data.tables import Table, read_rows
from syntax_models.data.tables.columns import choose_source
from syntax_models.errors import InputError


def sentences(path, source_column=None):
    table = read_rows(path, source_column=source_column)
    column = choose_source(table, source_column)
    return [row.text(column) for row in table]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", 'source\n\na\tb\n{"c": 1}\n', ["source", "", "a b", '{"c": 1}']),
        ("a.en", "a, b\nc, d\n", ["a, b", "c, d"]),
        ("a.tsv", "a, b\nc, d\n", ["a, b", "c, d"]),
        ("a.tsv", "a\tA\n\nb\tB\n", ["a", "", "b"]),
        ("a.tsv", "Kind\tSource\nverb\tjump\n", ["jump"]),
        ("a.csv", "source\nyes, please\nno\n", ["yes, please", "no"]),
        ("a.csv", 'Report\n\nsource\n"yes, please"\nno thanks\n', ["yes, please", "no thanks"]),
        ("a.csv", "jump\nsource\nwalk\n", ["jump", "source", "walk"]),
        ("a.csv", "id,source\n1,\n2,b\n", ["", "b"]),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b"}\n', ["a", "", "b"]),
        ("a.csv", "", []),
    ],
)
def test_each_row_gives_one_sentence(save, name, content, expected):
    assert sentences(save(name, content)) == expected


def test_a_named_column_marks_the_header(save):
    assert sentences(save("a.csv", "who,said\nme,hi\n"), "said") == ["hi"]


@pytest.mark.parametrize(
    ("name", "content", "expected", "note"),
    [
        ("a.csv", "Yes, I do.\nWell, no.\n", ["Yes, I do.", "Well, no."], "read whole"),
        ("a.csv", "yes, i do\nno\nso, so, so\n", ["yes, i do", "no", "so, so, so"], "read whole"),
        ("a.csv", "Hi., Salut.\nGo!, Va!\n", ["Hi.", "Go!"], "not from column 2"),
        ("a.csv", "jump,JUMP\n", ["jump"], "not from column 2"),
        ("a.tsv", "good\tI like it\ngood\tit is good\n", ["good"] * 2, "not from column 2"),
        ("a.txt", "a b\tA B\n\nc d\tC D\n", ["a b", "", "c d"], "tab-separated column 1"),
        ("a.txt", "a b ||| A B\n", ["a b"], "|||-separated column 1"),
        ("a.txt", "a\nb\tB\n", ["a", "b B"], ":2: this line has a tab"),
        ("a.txt", "IN: a\nIN: b\n", ["IN: a", "IN: b"], ":1: this line has `IN:`"),
        ("a.tsv", "a;A\nb;B\n", ["a;A", "b;B"], "If semicolons part its columns"),
        ("a.txt", "IN: a b OUT: A B\n", ["a b"], None),
        ("a.txt", "source,target\na,A\n", ["a"], None),
        ("a.txt", "\ta, b\t\n", ["a, b"], None),
        ("a.tsv", "a\tA\na b\tA B\n", ["a", "a b"], None),
    ],
)
def test_no_column_joins_or_leaves_a_sentence_in_silence(
    save, recwarn, name, content, expected, note
):
    assert sentences(save(name, content)) == expected
    assert [note in str(each.message) for each in recwarn] == [True] * bool(note)


def test_labels_before_sentences_need_the_flag(save):
    path = save("a.txt", "1\tTom left.\n0\tTom sang.\n")
    with pytest.raises(InputError, match=r"column 1 looks like ids.*tab-separated"):
        sentences(path)
    assert sentences(path, "2") == ["Tom left.", "Tom sang."]


def test_the_flag_parts_a_csv_that_looks_like_sentences(save):
    assert sentences(save("a.csv", "Yes, I do.\n"), "2") == ["I do."]


def test_plain_lines_name_what_looks_like_columns(save):
    with pytest.warns(UserWarning, match=":1: this line has a tab"):
        assert [row.text("source") for row in Table(save("a", "1\ta\n"), plain=True)] == ["1 a"]


@pytest.mark.parametrize(
    ("name", "line"), [("a.csv", "a b,c d"), ("a.txt", "a b"), ("a.jsonl", '{"source": "a"}')]
)
def test_memory_does_not_grow_with_the_file(save, name, line):
    def memory(count):
        """The peak, which the look ahead sets, and what is held at the last row."""
        path = save(name, f"{line}\n" * count)
        gc.collect()  # Empties Python's free lists, whose objects tracemalloc would not count.
        tracemalloc.start()
        try:
            rows = iter(read_rows(path))
            assert sum(1 for _ in islice(rows, count)) == count
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert next(rows, None) is None
        return peak, held

    memory(2_000)  # The first read also fills caches.
    for long, short in zip(memory(10_000), memory(2_000), strict=True):
        # Keeping as little as a pointer to each row would cost 8 bytes a row.
        assert long - short < 4 * 8_000
