"""The one decoder: a file as people save it, to numbered lines, in one pass and constant memory."""

import codecs
import gzip
import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path

import chardet

from syntax_models.errors import InputError

FilePath = str | PathLike[str]
Line = tuple[int, str]

MAX_LINE_CHARACTERS = 10_000_000
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "gb18030", "cp932", "big5hkscs", "cp949"),
)
# chardet takes short Windows-1252 files for these, so they need a word of letters beyond ASCII.
OTHER_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256", "euc_jp")

_FOREIGN_WORD = re.compile(rb"[\xc0-\xff]{3}|[\xa1-\xff]{6}")
_BLOCK_BYTES = 8192
_NAME_IT = "Name the file's encoding with --encoding, or save it as UTF-8."
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or zip archive, not text. Save as CSV UTF-8, or unpack it.",
    b"\xd0\xcf\x11\xe0": "an Office file (.xls, .doc), not text. Save it as CSV UTF-8.",
    b"PAR1\x15": "a Parquet file, not text. It is read only as a table, and not from a pipe.",
    b"\x89PNG": "an image: binary data, not text.",
    b"%PDF-": "a PDF, not text. Save the text as UTF-8.",
    b"{\\rtf": "rich text (RTF). Save it as plain text.",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip.",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip.",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip.",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
}
_CONTROL = re.compile("[\x00-\x08]")
_LINE = re.compile(r"(.*)\n")
_LONE_RETURN = re.compile(r"\r[^\r\n]")
# Stands in for bytes that cannot be decoded, so that the error can wait for their line.
_UNDECODED = "\udcff"
codecs.register_error(__name__, lambda error: (_UNDECODED, error.end))


class TextFile:
    """Iterates over (line number, text without its line ending). Pipes work too.

    `encoding`, if not given, and `notes` (each guess that was made) are final after the last line.
    `has_mark` is whether the file starts with a byte-order mark.
    """

    def __init__(self, path: FilePath, encoding: str | None = None) -> None:
        self.path = Path(path)
        self.suffix = suffix_of(path)
        self.encoding = encoding or "utf-8"
        self.notes: list[str] = []
        self.has_mark = False
        self._given = bool(encoding)
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise self.error(None, f"{encoding!r} is not a text encoding (--encoding).") from None

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.path}{'' if line is None else f':{line}'}: {cause}")

    def note(self, line: int | None, guess: str) -> None:
        """Tell the user of a guess that is very likely right, but that they should know of."""
        self.notes.append(str(self.error(line, guess)))
        warnings.warn(self.notes[-1], stacklevel=2)

    def __iter__(self) -> Iterator[Line]:
        with self.opened() as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            yield from self._checked(self._split(self._decoded(stream)))

    @contextmanager
    def opened(self) -> Iterator[io.BufferedReader]:
        """The file's bytes. A failure to open or to read them names the file."""
        try:
            with self.path.open("rb") as file:
                yield file
        except FileNotFoundError:
            raise self.error(None, "no such file.") from None
        except IsADirectoryError:
            raise self.error(None, "this is a folder. Name a file in it.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.error(None, f"the gzip file is damaged or cut short ({error}).") from None
        except OSError as error:
            raise self.error(None, f"cannot be read ({error.strerror}).") from None
        except UnicodeError as error:
            raise self.error(1, f"not {self.encoding} text ({error}). {_NAME_IT}") from None

    def _decoded(self, stream: io.BufferedReader | gzip.GzipFile) -> Iterator[str]:
        """Blocks of text. ASCII says nothing of the encoding, so chardet sees what follows it."""
        start = stream.peek(_BLOCK_BYTES)
        for signature, cause in _NOT_TEXT.items():
            if start.startswith(signature):
                raise self.error(None, f"this is {cause}")
        while (raw := stream.read1(_BLOCK_BYTES)) and not self._given:
            if raw.isascii() and b"\0" not in raw:
                yield raw.decode()
                continue
            if self.path.is_file():
                raw += stream.read(_BLOCK_BYTES)
            elif not raw.rstrip(b"\0").endswith((b"\n", b"\r")):
                raw += stream.readline(_BLOCK_BYTES)  # A pipe's writer may wait for an answer.
            choices = ENCODINGS + (OTHER_ALPHABETS if _FOREIGN_WORD.search(raw) else ())
            # chardet would take `BMW ...` for a bitmap, by its first letters.
            found = chardet.detect(re.sub(b"^[A-Za-z]", b"a", raw), include_encodings=choices)
            self.encoding = (found["encoding"] or "windows-1252").lower().removesuffix("-sig")
            break
        blocks = chain([raw], iter(lambda: raw and stream.read1(_BLOCK_BYTES), b""))
        yield from codecs.iterdecode(blocks, self.encoding, __name__)

    def _split(self, blocks: Iterator[str]) -> Iterator[str]:
        """At LF, and at CR too if lone ones outnumber the LFs up to the block that has the first.

        A line over the limit is the last, and is not read to its end.
        """
        newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
        feeds = returns = 0
        at_returns = False
        for block in blocks:
            feeds += block.count("\n")
            if not returns and (returns := len(_LONE_RETURN.findall(rest[-1:] + block))):
                at_returns = returns > feeds
                rest, block = "", rest + block
            text = rest + (newlines.decode(block) if at_returns else block)
            end = text.rfind("\n") + 1
            yield from (match[1].rstrip("\r") for match in _LINE.finditer(text, 0, end))
            if len(rest := text[end:]) > MAX_LINE_CHARACTERS + 1:
                break
        if (rest := rest + newlines.decode("", final=True)) not in ("", "\x1a"):  # DOS's end mark.
            yield rest.rstrip("\r\n")
        if at_returns and feeds:
            self.note(None, "it has both carriage returns and line feeds, and each ends a line.")

    def _checked(self, lines: Iterator[str]) -> Iterator[Line]:
        named, strays = self._given, False
        for number, line in enumerate(lines, 1):
            if control := _CONTROL.search(line):
                cause = f"the character {control[0]!r} is binary data, not text."
                raise self.error(number, f"{cause} If it is stray, remove it. {_NAME_IT}")
            if len(line) > MAX_LINE_CHARACTERS:
                raise self.error(number, f"the line has over {MAX_LINE_CHARACTERS:,} characters.")
            if _UNDECODED in line:
                cause = f"not {self.encoding} text: it is damaged, cut short or in mixed encodings."
                raise self.error(number, f"{cause} {_NAME_IT}")
            if not named and self.encoding != "utf-8":
                word = next((word for word in line.split() if not word.isascii()), "")
                if named := bool(word) or self.encoding.startswith("utf"):
                    gives = f", which gives {word[:40]!r}" if word else ""
                    name = self.encoding.replace("windows", "Windows")
                    self.note(number, f"not UTF-8, so read as {name}{gives} (see --encoding).")
            if not strays and (strays := "\r" in line.strip()):
                self.note(number, "a carriage return inside a line is read as a space.")
            self.has_mark |= number == 1 and line.startswith("\ufeff")
            # Files joined with `cat` keep their byte-order marks in the middle.
            yield number, line.lstrip("\ufeff").replace("\r", " ")


def read_lines(path: FilePath, *, encoding: str | None = None) -> Iterator[Line]:
    """Stream (line number from 1, text without its line ending), blank lines included."""
    return iter(TextFile(path, encoding))


def suffix_of(path: FilePath) -> str:
    """The extension in lower case, looking through `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def clean_text(text: str) -> str:
    """Single spaces between words, composed accents, and no invisible marks at either end."""
    return " ".join(unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b").split())
