import gzip
import os

import pytest

from syntax_models.data import text
from syntax_models.data.text import read_lines
from syntax_models.errors import InputError

LINES = ["plain", "", "l\u2019été à Köln, 5 €", "last"]
TEXT = "\n".join(LINES)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_every_way_of_saving_gives_the_same_lines(save, recwarn, encoding, ending, pack):
    path = save("a.txt", pack((ending.join(LINES) + ending).encode(encoding)))
    assert list(read_lines(path)) == list(enumerate(LINES, 1))
    note = f"{path}:1: not UTF-8, so read as {encoding} (see --encoding)."
    assert [str(each.message) for each in recwarn] == [note] * ("utf-8" not in encoding)


def test_windows_1252_is_found_however_late_it_shows(save):
    path = save("a.txt", ("plain\n" * 5000 + TEXT).encode("cp1252"))
    with pytest.warns(UserWarning, match="a.txt:5003: .*Windows-1252"):
        assert [line for _, line in read_lines(path)][5000:] == LINES


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(-3, 3))
@pytest.mark.filterwarnings("ignore:.*not UTF-8")
def test_a_letter_or_a_line_ending_may_span_two_blocks(save, encoding, shift):
    lines = ["a" * (2 * text._BLOCK_BYTES + shift) + "€", "b" * (text._BLOCK_BYTES - 5), "é"]
    path = save("a.txt", "\r\n".join(lines).encode(encoding))
    assert [line for _, line in read_lines(path)] == lines


@pytest.mark.parametrize(
    ("line", "encoding", "name"),
    [
        ("café", "cp1252", "Windows-1252"),
        ("it\u2019s", "cp1252", "Windows-1252"),
        ("BMW für alle", "cp1252", "Windows-1252"),
        ("déjà vu", "cp1252", "Windows-1252"),
        ("I am a student\t我 是 学生", "gbk", "gb18030"),
        ("こんにちは、世界", "shift-jis", "cp932"),
        ("나는 학생입니다", "cp949", "cp949"),
        ("hello\tこんにちは", "shift-jis", "cp932"),
        ("私は学生です", "euc_jp", "euc-jp"),
        ("hello\tпривет", "cp1251", "Windows-1251"),  # noqa: RUF001
        ("η γάτα κοιμάται", "cp1253", "Windows-1253"),
        ("שלום עולם", "cp1255", "Windows-1255"),
        ("مرحبا بالعالم", "cp1256", "Windows-1256"),
    ],
)
def test_another_encoding_is_found_and_named(save, line, encoding, name):
    with pytest.warns(UserWarning, match=f"a.txt:1: not UTF-8, so read as {name}, which gives"):
        assert list(read_lines(save("a.txt", line.encode(encoding)))) == [(1, line)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("line", "encoding"),
    [("le café", "mac-roman"), ("mały", "cp1250"), ("привет", "cp1251"), ("a", "utf-16-be")],
)
def test_a_given_encoding_is_used_without_a_note(save, line, encoding):
    path = save("a.txt", line.encode(encoding))
    assert list(read_lines(path, encoding=encoding)) == [(1, line)]


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("utf-8", "a.txt:2: not utf-8 text.*--encoding"),
        ("utf-16", "a.txt:1: not utf-16 text.*--encoding"),
        ("utf-9", "'utf-9' is not a text encoding"),
        ("hex", "'hex' is not a text encoding"),
    ],
)
def test_a_wrong_encoding_is_refused(save, encoding, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(save("a.txt", b"a\ncaf\xe9s\n"), encoding=encoding))


def test_only_line_endings_end_a_line(save):
    line = "a\u2028b\x0cc\x85d"
    assert list(read_lines(save("a.txt", line))) == [(1, line)]


def test_joined_files_lose_their_marks(save):
    path = save("a.txt", "\ufeffa\n\ufeffb\n\x1a")
    assert list(read_lines(path)) == [(1, "a"), (2, "b")]


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
@pytest.mark.filterwarnings("ignore:.*not UTF-8")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_each_line_of_a_pipe_is_read_before_the_next_is_written(encoding):
    read, write = os.pipe()
    lines = read_lines(f"/dev/fd/{read}")
    for number, line in enumerate(LINES, 1):
        os.write(write, f"{line}\n".encode(encoding))
        assert next(lines) == (number, line)
    os.close(write)
    assert list(lines) == []
    os.close(read)


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
@pytest.mark.filterwarnings("ignore:.*not UTF-8")
def test_a_pipe_is_read_in_one_pass():
    read, write = os.pipe()
    os.write(write, gzip.compress(TEXT.encode("utf-16")))
    os.close(write)
    assert [line for _, line in read_lines(f"/dev/fd/{read}")] == LINES
    os.close(read)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04\x14\x00", "spreadsheet.*CSV UTF-8"),
        (b"\xd0\xcf\x11\xe0\xa1", "Office file"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"SQLite format 3\0\x10\0\x01", "binary"),
        (gzip.compress(b"words\n" * 100, mtime=0)[:-9], "cut short"),
        ("words".encode("utf-16")[:-1], "cut short"),
        pytest.param(
            "é\n".encode() * 9000 + "é\n".encode("cp1252"),
            ":9001: not utf-8 .* mixed encodings.*--encoding",
            id="mixed",
        ),
    ],
)
def test_what_is_not_readable_text_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(save("a.csv", content)))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(InputError, match="folder"):
        list(read_lines(tmp_path))


def test_the_line_limit_is_exact(save, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_CHARACTERS", 5)
    with pytest.raises(InputError, match=":2: the line has over 5 characters"):
        list(read_lines(save("a.txt", "12345\n123456\n")))


@pytest.mark.parametrize(
    ("content", "lines", "note"),
    [
        ("a\rb\nc\nd\n", ["a b", "c", "d"], ":1: a carriage return inside a line"),
        ("a\r\nb\rc\r\n", ["a", "b c"], ":2: a carriage return inside a line"),
        pytest.param("a\n" * 9000 + "b\rc\rd", ["a"] * 9000 + ["b c d"], ":9001: ", id="late"),
        ("a\rb\r\rc\n", ["a", "b", "", "c"], ": it has both carriage returns and line feeds"),
        ("a\r\r\nb\r\r\n", ["a", "b"], None),
        ("a\rb\r\r", ["a", "b", ""], None),
        pytest.param("a" * 8191 + "\rb\r", ["a" * 8191, "b"], None, id="between blocks"),
    ],
)
def test_a_carriage_return_ends_a_line_only_where_most_lines_end_so(
    save, recwarn, content, lines, note
):
    assert [line for _, line in read_lines(save("a.txt", content))] == lines
    assert [note in str(each.message) for each in recwarn] == [True] * bool(note)
