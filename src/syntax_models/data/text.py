"""The one decoder: a file as people save it, to numbered lines, in one pass and constant memory."""

import codecs
import gzip
import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from syntax_models.errors import InputError

FilePath = str | PathLike[str]
Line = tuple[int, str]

MAX_LINE_CHARACTERS = 10_000_000

_EXPORT = "Save the sheet as CSV UTF-8, or unpack the archive, and pass that file."
_NOT_TEXT = {
    b"PK\x03\x04": f"a spreadsheet (.xlsx, .ods) or a zip archive, not text. {_EXPORT}",
    b"\xd0\xcf\x11\xe0": "an Office file (.xls, .doc), not text. Save it as CSV UTF-8.",
    b"PAR1\x15": "a Parquet file, not text. Export it as JSON Lines or CSV.",
    b"\x89PNG": "an image: binary data, not text.",
    b"%PDF-": "a PDF, not text. Save the text as UTF-8.",
    b"{\\rtf": "rich text (RTF). Save it as plain text.",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip.",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip.",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip.",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
}
_CONTROL = re.compile("[\x00-\x08]")
_UNDECODED = re.compile("[\udc80-\udcff]")
# What Cyrillic, Greek, East Asian, Mac Roman and Central European text turns into when it is read
# as Windows-1252, and Western European text does not.
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff]{4}|[\xa1-\xff]{6}|[a-z][\x83\x87-\x8a\x8c\x8e\x9f]|[a-z][\xb3\xb9\xb1\xbf][a-z]"
)


class TextFile:
    """Iterates over (line number, text without its line ending). Pipes work too.

    `encoding` and `notes` (each guess that was made) are final once the last line has been read.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self.suffix = suffix_of(path)
        self.encoding = "utf-8"
        self.notes: list[str] = []
        self._first_non_ascii: int | None = None

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.path}{'' if line is None else f':{line}'}: {cause}")

    def note(self, line: int | None, guess: str) -> None:
        """Tell the user of a guess that is very likely right, but that they should know of."""
        self.notes.append(str(self.error(line, guess)))
        warnings.warn(self.notes[-1], stacklevel=2)

    def __iter__(self) -> Iterator[Line]:
        try:
            with ExitStack() as stack:
                yield from self._lines(self._open(stack))
        except FileNotFoundError:
            raise self.error(None, "no such file.") from None
        except IsADirectoryError:
            raise self.error(None, "this is a folder. Name a file in it.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.error(None, f"the gzip file is damaged or cut short ({error}).") from None
        except OSError as error:
            raise self.error(None, f"cannot be read ({error.strerror}).") from None
        except UnicodeError:
            cause = f"starts as {self.encoding}, but is damaged or cut short. Save it as UTF-8."
            raise self.error(None, cause) from None

    def _open(self, stack: ExitStack) -> io.TextIOWrapper:
        stream: io.BufferedReader | gzip.GzipFile = stack.enter_context(self.path.open("rb"))
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        start = stream.peek(1024)[:1024]
        for signature, cause in _NOT_TEXT.items():
            if start.startswith(signature):
                raise self.error(None, f"this is {cause}")
        self.encoding = _wide_encoding(start) or "utf-8"
        errors = "surrogateescape" if self.encoding == "utf-8" else "strict"
        return stack.enter_context(io.TextIOWrapper(stream, self.encoding, errors))

    def _lines(self, stream: io.TextIOWrapper) -> Iterator[Line]:
        number = 0
        while line := stream.readline(MAX_LINE_CHARACTERS + 1):
            number += 1
            if line == "\x1a":  # the end mark of DOS programs
                return
            if _CONTROL.search(line):
                raise self.error(number, "this is binary data, not text. Save it as UTF-8 text.")
            line = line.removesuffix("\n")
            if len(line) > MAX_LINE_CHARACTERS:
                raise self.error(number, f"the line has over {MAX_LINE_CHARACTERS:,} characters.")
            if not line.isascii():
                line = self._settle_encoding(number, line)
            # Files joined with `cat` keep their byte-order marks in the middle.
            yield number, line.lstrip("\ufeff")

    def _settle_encoding(self, number: int, line: str) -> str:
        """The first line beyond ASCII chooses UTF-8 or Windows-1252, and the rest must agree."""
        legacy = _UNDECODED.search(line) is not None
        if self._first_non_ascii is None:
            self._first_non_ascii = number
            if legacy:
                self.encoding = "windows-1252"
        if legacy != (self.encoding == "windows-1252"):
            first = self._first_non_ascii
            good, bad = (first, number) if legacy else (number, first)
            cause = f"mixed encodings: line {good} is UTF-8 and line {bad} is not."
            raise self.error(number, f"{cause} Save the whole file as UTF-8.")
        if not legacy:
            return line
        raw = line.encode("utf-8", "surrogateescape")
        line = raw.decode("windows-1252", "replace")
        if "\ufffd" in line or _NOT_WESTERN.search(raw):
            raise self.error(
                number, "the text is neither UTF-8 nor Windows-1252. Save it as UTF-8."
            )
        if number == self._first_non_ascii:
            word = next((word for word in line.split() if not word.isascii()), line)
            self.note(number, f"not UTF-8, so read as Windows-1252, which gives {word[:40]!r}.")
        return line


def read_lines(path: FilePath) -> Iterator[Line]:
    """Stream (line number from 1, text without its line ending), blank lines included."""
    return iter(TextFile(path))


def suffix_of(path: FilePath) -> str:
    """The extension in lower case, looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def clean_text(text: str) -> str:
    """Single spaces between words, composed accents, and no invisible marks at either end."""
    return " ".join(unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b").split())


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # With no mark, spaces and Latin letters leave zeros in the high bytes, and few in the low.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) / 20, 10 * min(even, odd), 1):
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        if all(letter >= " " or letter.isspace() for letter in start.decode(encoding, "ignore")):
            return encoding
    return None
