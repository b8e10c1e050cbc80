import csv
import io
import os
from pathlib import Path

import pytest

from syntax_models.data.tables import read_rows
from syntax_models.data.tables.writer import RowWriter, open_output
from syntax_models.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def rewritten(path, value, name=None):
    table, out = read_rows(path), io.StringIO()
    writer = RowWriter(out, table, ["prediction"], name and Path(name))
    for row in table:
        writer.write(row, [value])
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "a\n\nb\n", 'x, "y"\n\nx, "y"\n'),
        ("a.tsv", '007\ta"\n', '007\ta"\tx, "y"\n'),
        ("a.csv", "id;source\n007;a\n", 'id;source;prediction\n007;a;"x, ""y"""\n'),
        ("a.csv", "Yes, I do.\n", '"Yes, I do.","x, ""y"""\n'),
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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("out.txt", "a\tA\t'=x, y\n"),
        ("out.csv.gz", 'a,A,"\'=x, y"\n'),
        ("out.jsonl", '{"1": "a", "2": "A", "prediction": "=x, y"}\n'),
    ],
)
def test_other_formats_take_the_outputs_name(save, name, expected):
    assert rewritten(save("a.txt", "a ||| A\n"), "=x, y", name) == expected


def test_json_numbers_are_written_as_they_were(save):
    record = '{"id": 12345678901234567890.5, "p": {"q": [1.50, 1e400]}, "n": 10000000000000000001'
    assert rewritten(save("a.jsonl", record + "}"), 0.5) == record + ', "prediction": 0.5}\n'


def test_a_formula_stays_text_in_csv_and_reads_back(save):
    written = rewritten(save("a.csv", "source,n\na,-5\n"), "=SUM(1)")
    assert written == "source,n,prediction\na,-5,'=SUM(1)\n"
    assert next(iter(read_rows(save("b.csv", written)))).cells["prediction"] == "=SUM(1)"


def test_a_spreadsheet_reads_a_tsv_as_text_and_so_do_we(save):
    notes = ['"open', "=SUM(1)", '"=1"', '5" nail']
    written = rewritten(save("a.tsv", "source\tnote\n" + "".join(f"a\t{n}\n" for n in notes)), "x")
    rows = list(csv.reader(io.StringIO(written), "excel-tab"))
    assert rows[1:] == [["a", note.replace("=S", "'=S"), "x"] for note in notes]
    assert [row.cells["note"] for row in read_rows(save("b.tsv", written))] == notes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_table_that_excel_read_rightly_gets_a_byte_order_mark(save, encoding, separator):
    path = save("a.csv", "source,note\r\njump,café\r\n".replace(",", separator).encode(encoding))
    expected = "\ufeffsource,note,prediction\njump,café,x\n"
    assert rewritten(path, "x") == expected.replace(",", separator)


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_links_target_is_replaced_only_on_success(save, tmp_path):
    old, link = save("old.txt", "old"), tmp_path / "link.txt"
    link.symlink_to(old)
    with pytest.raises(InputError), open_output(link) as stream:
        stream.write("half")
        raise InputError("line 41")
    assert old.read_text() == "old"
    with open_output(link) as stream:
        stream.write("new")
    assert (old.read_text(), link.is_symlink()) == ("new", True)
    assert sorted(tmp_path.iterdir()) == [link, old]


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_a_file_that_the_shell_holds_is_written_in_place(tmp_path):
    with (tmp_path / "held").open("w+") as held:
        with open_output(Path(f"/dev/fd/{held.fileno()}")) as stream:
            stream.write("new")
        held.seek(0)
        assert held.read() == "new"


def test_text_is_never_saved_under_a_spreadsheets_name(tmp_path):
    with pytest.raises(InputError, match=r"Name a \.csv"), open_output(tmp_path / "out.xlsx"):
        pass
    assert not list(tmp_path.iterdir())
