import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import yaml

from syntax_models import train
from syntax_models.training.runs import resources
from syntax_models.training.runs.resources import peak_memory_mb
from tests.training.toy import write_pairs

CHILD = "from syntax_models.training.runs.resources import peak_memory_mb; print(peak_memory_mb())"


def test_peak_memory_is_the_process_own_and_not_its_parents():
    ballast = b"x" * 1_000_000_000
    child = subprocess.run([sys.executable, "-c", CHILD], capture_output=True, check=True)
    assert 50 < float(child.stdout) < len(ballast) / 1e6 < peak_memory_mb()


def test_only_the_command_changes_the_allocator(cli, recipe, tmp_path, monkeypatch):
    libc = Mock()
    monkeypatch.setattr(resources, "ctypes", Mock(CDLL=lambda _: libc))
    monkeypatch.setattr(resources, "platform", Mock(libc_ver=lambda: ("glibc", "2.36")))
    train(recipe, tmp_path / "library")
    assert not libc.mallopt.called
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(recipe))
    assert cli("train", tmp_path / "toy.yaml", "--output-dir", tmp_path / "command").status == 0
    assert libc.mallopt.called


def test_weights_that_cannot_fit_are_refused_before_they_are_allocated(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=16 * 10**9))
    rows = [range(start, start + 10) for start in range(0, 20_000, 10)]
    pairs = [[" ".join(f"{side}{n}" for n in row) for side in "sT"] for row in rows]
    path, out = write_pairs(tmp_path / "wide.tsv", pairs), tmp_path / "run"
    settings = ["--train-file", path, "--validation-file", path, "--output-dir", out]
    status, _, err = cli("train", "qcfg/compositional", *settings)
    assert status == 2 and "needs about 45 GB of memory" in err and not out.exists()
    assert "[20004, 4, 20004]. It holds a score for every source word with every target" in err
