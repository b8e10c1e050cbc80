"""Trees for plain sentences, from the optional BLLIP parser (Charniak and Johnson 2005)."""

import hashlib
import importlib.util
import os
import re
import sqlite3
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path

from syntax_models.data.text import FilePath
from syntax_models.errors import InputError
from syntax_models.trees.penn import escape_word, read_tree

MODEL_VARIABLE = "SYNTAX_MODELS_PARSER"
MODEL_NAME = "bllip_wsj_no_aux"
MAX_WORDS = 398

_WORKER = Path(__file__).with_name("parser_worker.py")
_CACHE_VERSION = 1
_LEAF = re.compile(r"\(([^ ()]+) [^ ()]+\)")
_GET_MODEL = (
    f"Get its model with `python -m nltk.downloader {MODEL_NAME}`, or name a model's folder with "
    f"--parser-model or {MODEL_VARIABLE}."
)

Words = tuple[str, ...]


class ParseFailure(Exception):
    """One sentence has no tree. The message says why."""


class Parser(AbstractContextManager["Parser"]):
    """Starts BLLIP when it is first needed, and again if it dies. Use it in a `with` block."""

    def __init__(self, model: FilePath | None = None) -> None:
        if importlib.util.find_spec("bllipparser") is None:
            raise InputError(
                "This needs the BLLIP parser. Install it with `pip install bllipparser` (the "
                f"`parser` extra; it needs a C++ compiler). {_GET_MODEL}"
            )
        self.folder = _find_model(model)
        self._process: subprocess.Popen[bytes] | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process is not None:
            with suppress(BrokenPipeError), self._process as process:
                process.kill()
            self._process = None

    def parse(self, words: Sequence[str]) -> str:
        """The clean tree of these tokens, with each of them as a leaf. Raises `ParseFailure`."""
        words = [escape_word(word) for word in " ".join(words).split()]
        if not words:
            raise ParseFailure("it has no words")
        if len(words) > MAX_WORDS:
            raise ParseFailure(f"it has {len(words):,} tokens, and the parser takes {MAX_WORDS}")
        if self._process is None:
            self._start()
        answer = self._ask(" ".join(map(_safe, words)))
        if answer is None:
            raise ParseFailure("the parser stopped on it")
        try:
            tree = read_tree(answer)
        except InputError:
            raise ParseFailure("the parser found no tree") from None
        if len(tree.words) != len(words):
            raise ParseFailure("the parser changed its tokens")
        originals = iter(words)
        return _LEAF.sub(lambda leaf: f"({leaf[1]} {next(originals)})", tree.text)

    def parse_all(
        self, sentences: Iterable[Words], progress: Callable[[float], None] = lambda _: None
    ) -> dict[Words, str | None]:
        """A tree or None for each distinct sentence. Trees are kept on disk for later calls."""
        trees: dict[Words, str | None] = dict.fromkeys(sentences)
        with closing(_TreeCache(self.folder)) as cache:
            for done, words in enumerate(trees, 1):
                trees[words] = cache.get(words)
                if trees[words] is None:
                    with suppress(ParseFailure):
                        trees[words] = tree = self.parse(words)
                        cache.put(words, tree)
                progress(done / len(trees))
        return trees

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", _WORKER, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if self._ask(None) != "ready":
            raise InputError(
                f"{self.folder}: BLLIP cannot load this model. Check that `import bllipparser` "
                f"works, and that the folder is whole. {_GET_MODEL}"
            )

    def _ask(self, line: str | None) -> str | None:
        """The worker's next line, or None if it has died."""
        process = self._process
        assert process and process.stdin and process.stdout
        with suppress(BrokenPipeError):
            if line is not None:
                process.stdin.write(f"{line}\n".encode())
                process.stdin.flush()
            if answer := process.stdout.readline():
                return answer.decode(errors="replace").strip()
        self.close()
        return None


def _safe(word: str) -> str:
    """BLLIP takes short ASCII words. To it a word with other letters is unknown in any case."""
    word = {"\u201c": "``", "\u201d": "''", "\u2013": "--", "\u2014": "--"}.get(word, word)
    return re.sub(r"[^!-~]", "x", word.replace("\u2019", "'")[:60])


def _find_model(given: FilePath | None) -> Path:
    if named := given or os.environ.get(MODEL_VARIABLE):
        places = [Path(named).expanduser()]
    else:
        import nltk.data  # nltk is slow to import.

        places = [Path(folder, "models", MODEL_NAME) for folder in nltk.data.path]
    for place in places:
        for folder in place / "parser", place:
            if (folder / "pSgT.txt").is_file():
                return folder.resolve()
    if named:
        raise InputError(f"{named}: not a BLLIP model, which has parser/pSgT.txt. {_GET_MODEL}")
    raise InputError(f"The BLLIP parser is installed, but has no model. {_GET_MODEL}")


class _TreeCache:
    """One SQLite file for each parser model. If it cannot be used, parsing goes on without it."""

    def __init__(self, model: Path) -> None:
        digest = hashlib.sha256()
        for file in sorted(model.iterdir()):
            if file.is_file():
                digest.update(file.read_bytes())
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        name = f"trees-{_CACHE_VERSION}-{digest.hexdigest()[:16]}.sqlite"
        self._path = home / "syntax_models" / name
        self._database: sqlite3.Connection | None = None
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=30, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
        self._run("PRAGMA synchronous = OFF")
        self._run("CREATE TABLE IF NOT EXISTS trees (words TEXT PRIMARY KEY, tree TEXT)")

    def get(self, words: Words) -> str | None:
        row = self._run("SELECT tree FROM trees WHERE words = ?", " ".join(words))
        return row[0] if row else None

    def put(self, words: Words, tree: str) -> None:
        self._run("INSERT OR REPLACE INTO trees VALUES (?, ?)", " ".join(words), tree)

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    def _run(self, statement: str, *values: str) -> tuple[str, ...] | None:
        try:
            return self._database.execute(statement, values).fetchone() if self._database else None
        except sqlite3.Error as error:
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        self.close()
        warnings.warn(f"{self._path}: trees will not be cached ({error}).", stacklevel=2)
