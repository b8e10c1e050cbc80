import gzip
import os

import pytest

from syntax_models.data import text
from syntax_models.data.text import read_lines
from syntax_models.errors import InputError

LINES = ["plain", "", "l\u2019été à Köln, 5 €", "last"]
TEXT = "\n".join(LINES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_every_way_of_saving_gives_the_same_lines(save, encoding, ending, pack):
    path = save("a.txt", pack((ending.join(LINES) + ending).encode(encoding)))
    assert list(read_lines(path)) == list(enumerate(LINES, 1))


def test_windows_1252_is_found_however_late_it_shows(save):
    path = save("a.txt", ("plain\n" * 5000 + TEXT).encode("cp1252"))
    with pytest.warns(UserWarning, match="a.txt:5003: .*Windows-1252"):
        assert [line for _, line in read_lines(path)][5000:] == LINES


def test_only_line_endings_end_a_line(save):
    line = "a\u2028b\x0cc\x85d"
    assert list(read_lines(save("a.txt", line))) == [(1, line)]


def test_joined_files_lose_their_marks(save):
    path = save("a.txt", "\ufeffa\n\ufeffb\n\x1a")
    assert list(read_lines(path)) == [(1, "a"), (2, "b")]


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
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
        ("é\n".encode() + "é\n".encode("cp1252"), ":2: mixed encodings: line 1 is UTF-8"),
        (b"a\n" + "привет".encode("cp1251"), ":2: .*neither"),
        ("こんにちは、世界".encode("shift-jis"), "neither"),
        ("le café".encode("mac-roman"), "neither"),
        ("mały".encode("cp1250"), "neither"),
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
