"""Parquet files and spreadsheets."""

import zipfile
from datetime import date

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from syntax_models.cli.rows import Rows
from syntax_models.data.pairs import Pair, read_pairs
from syntax_models.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def save_book(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def predicted(path, output):
    rows = Rows(None, path, None, None)
    with rows.writer(output, False, [("prediction", 0, "generated_text")]) as write:
        for row in rows:
            write(row, [{"generated_text": row.text(rows.column).upper()}])
    return output.read_text(encoding="utf-8")


def test_a_sheets_cells_stay_text(tmp_path):
    cells = [["007", "null"], [], [7, 0.1 + 0.2], [date(2020, 1, 1), True], ["a\nb", "é"]]
    path = save_book(
        tmp_path / "a.xlsx",
        pairs=[[], [None, "Source", "Target"], *([None, *row] for row in cells)],
    )
    assert [(pair.source, pair.target, pair.origin) for pair in read_pairs(path)] == [
        ("007", "null", f"{path}:3"),
        ("7", "0.3", f"{path}:5"),
        ("2020-01-01", "TRUE", f"{path}:6"),
        ("a b", "é", f"{path}:7"),
    ]


def test_the_sheet_with_the_header_is_read_and_the_others_named(tmp_path):
    path = save_book(
        tmp_path / "a.xlsx", notes=[["By me"]], data=[["source", "target"], ["a", "A"]]
    )
    with pytest.warns(UserWarning, match=r"the sheet 'data' is read, and not 'notes'\.$"):
        assert read_pairs(path) == [Pair("a", "A", f"{path}:2")]


def test_a_sheets_rows_are_written_as_text(tmp_path):
    path = save_book(tmp_path / "a.xlsx", data=[["id", "source"], [1, "é"]])
    assert predicted(path, tmp_path / "out.csv") == "\ufeffid,source,prediction\n1,é,É\n"


def test_parquet_is_read_and_written_as_text(tmp_path):
    path = tmp_path / "a.parquet"
    row = {"day": date(2020, 1, 1), "source": "null", "text": {"fr": "007"}, "n": None}
    parquet.write_table(pa.Table.from_pylist([row]), path)
    others = {"day": "2020-01-01", "n": ""}
    assert read_pairs(path, target_column="text.fr") == [Pair("null", "007", f"{path}:1", others)]
    assert predicted(path, tmp_path / "out.tsv") == (
        "day\tsource\ttext.fr\tn\tprediction\n2020-01-01\tnull\t007\t\tNULL\n"
    )


def test_a_bad_file_is_named(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.tsv", "a\tA")
    gap = save_book(tmp_path / "gap.xlsx", data=[["source", "target"], ["a", "A"], ["b"]])
    for path, message in {
        tmp_path / "a.zip": ": .*zip archive, unpack it",
        save("cut.xlsx", gap.read_bytes()[:200]): ": this is damaged",
        save("a.parquet", b"PAR1\x15\x04"): ": the Parquet file cannot be read",
        save_book(tmp_path / "empty.xlsx"): ": the file holds no examples",
        gap: ":3: the target is empty",
    }.items():
        with pytest.raises(InputError, match=path.name + message):
            read_pairs(path)
