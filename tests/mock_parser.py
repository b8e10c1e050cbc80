"""A stand-in for the `bllipparser` package, run through the real worker process."""

import pytest

from syntax_models.data.english.parser import MODEL_VARIABLE

# Each word is a child of S, tagged by its last letter. Some words make it fail as BLLIP can.
SOURCE = """
import os
from types import SimpleNamespace

class RerankingParser:
    def load_parser_model(self, folder, **options):
        if open(folder + "pSgT.txt").read() == "damaged":
            os._exit(1)
        print("noise on standard output")

    def parse(self, words, rerank):
        with open(__file__ + ".log", "a") as log:
            print(*words, file=log)
        if not words or "CRASH" in words or not "".join(words).isascii():
            os._exit(1)
        if "NOTREE" in words:
            return []
        tags = ["." if w in ".?" else "VBZ" if w.endswith("s") else "NN" for w in words]
        leaves = " ".join(f"({tag} {word})" for tag, word in zip(tags, words))
        return [SimpleNamespace(ptb_parse=f"(S1 (S {leaves}))")]
"""


@pytest.fixture
def mock_parser(tmp_path, monkeypatch):
    """Installs the stand-in and an empty cache. Gives a function that lists what was parsed."""
    folder = tmp_path / "mock"
    (folder / "model/parser").mkdir(parents=True)
    (folder / "model/parser/pSgT.txt").write_text("")
    (folder / "bllipparser.py").write_text(SOURCE)
    log = folder / "bllipparser.py.log"
    log.write_text("")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv(MODEL_VARIABLE, str(folder / "model"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: log.read_text().splitlines()
