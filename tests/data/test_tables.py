import gc
import io
import tracemalloc
from itertools import islice

import pytest

from syntax_models.data.tables import read_rows
from syntax_models.data.tables.columns import choose_source
from syntax_models.data.tables.writer import RowWriter


def sentences(path, source_column=None):
    table = read_rows(path, source_column=source_column)
    column = choose_source(table, source_column)
    return [row.text(column) for row in table]


def rewritten(path, value):
    table, out = read_rows(path), io.StringIO()
    writer = RowWriter(out, table, ["prediction"])
    for row in table:
        writer.write(row, [value])
    return out.getvalue()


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
    ("name", "content", "expected"),
    [
        ("a.txt", "a\n\nb\n", 'x, "y"\n\nx, "y"\n'),
        ("a.tsv", '007\t"a\n', '007\t"a\tx, "y"\n'),
        ("a.csv", "id;source\n007;a\n", 'id;source;prediction\n007;a;"x, ""y"""\n'),
        ("a.tsv", "source\tprediction\na\tb\n", 'source\tprediction\tprediction_2\na\tb\tx, "y"\n'),
        (
            "a.jsonl",
            '{"n": [1.5], "é": null}',
            '{"n": [1.5], "é": null, "prediction": "x, \\"y\\""}\n',
        ),
    ],
)
def test_rows_are_written_back_in_their_own_format(save, name, content, expected):
    assert rewritten(save(name, content), 'x, "y"') == expected


def test_a_formula_stays_text_in_csv_and_reads_back(save):
    written = rewritten(save("a.csv", "source,n\na,-5\n"), "=SUM(1)")
    assert written == "source,n,prediction\na,-5,'=SUM(1)\n"
    assert sentences(save("b.csv", written), "prediction") == ["=SUM(1)"]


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
