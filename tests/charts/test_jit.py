import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import syntax_models
from tests.tiny import PAIRS

ROOT = Path(__file__).parents[2]
NOTICE = "Compiling the charts"
KERNELS = """
from syntax_models.charts.jit import inlined, kernel

@inlined
def double(number):
    return 2 * number

@kernel
def quadruple(number):
    return double(double(number))
"""


def python(code, *arguments, **environment):
    given = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_", "HF_HOME"))}
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=given | environment)
    assert done.returncode == 0, done.stderr
    return done


def test_compiling_is_announced_once_and_a_later_run_is_silent(tmp_path):
    code = """
import sys, syntax_models, transformers
assert "numba" not in sys.modules
print(transformers.pipeline("transduction", model=sys.argv[1])("jump twice")[0]["generated_text"])
"""
    cache = tmp_path / "cache"
    first, later = (
        python(
            f"import os; os.umask(0o22){code}",
            ROOT / "model_cards/qcfg-scan",
            NUMBA_CACHE_DIR=cache,
        )
        for _ in range(2)
    )
    assert first.stdout == later.stdout == "I_JUMP I_JUMP\n"
    assert first.stderr.count(NOTICE) == 1 and "later runs reuse" in first.stderr
    assert NOTICE not in later.stderr
    compiled = {path.name.partition("-")[0] for path in cache.rglob("*.nbi")}
    assert "linear.inside" in compiled
    assert not [name for name in compiled if "logarithmic" in name or "outside" in name]


def test_training_and_predicting_need_no_writable_package_or_home(tmp_path):
    # Permissions do not stop root, but nobody can make a folder where a file is.
    package = tmp_path / "site/syntax_models"
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(syntax_models.__file__).parent, package, ignore=unwanted)
    shutil.copytree(ROOT / "recipes", package / "recipes", dirs_exist_ok=True)
    for path in [
        *(file.with_name("__pycache__") for file in package.rglob("*.py")),
        tmp_path / "home",
    ]:
        path.touch()
    (tmp_path / "pairs.tsv").write_text("\n".join(map("\t".join, PAIRS)), encoding="utf-8")
    (tmp_path / "tmp").mkdir()
    code = """
import sys, syntax_models, transformers
print(syntax_models.__file__)
settings = {"data.train_file": sys.argv[1] + "/pairs.tsv", "max_steps": 2}
print(syntax_models.train("qcfg/compositional", sys.argv[1] + "/run", settings=settings)["steps"])
print(transformers.pipeline("transduction", model=sys.argv[2])("jump twice")[0]["generated_text"])
"""
    places = {"PYTHONPATH": package.parent, "HOME": tmp_path / "home", "TMPDIR": tmp_path / "tmp"}
    done = python(code, tmp_path, ROOT / "model_cards/qcfg-scan", **places)
    assert done.stdout.splitlines() == [str(package / "__init__.py"), "2", "I_JUMP I_JUMP"]
    assert done.stderr.count(NOTICE) == 1 and "set NUMBA_CACHE_DIR" in done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@pytest.mark.parametrize(("mode", "indexes"), [(0o755, 1), (0o777, 0)], ids=["private", "open"])
def test_nothing_is_cached_where_anyone_can_write(tmp_path, monkeypatch, mode, indexes):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / f"kernels_{mode}.py").write_text(KERNELS)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__").chmod(mode)
    kernels = importlib.import_module(f"kernels_{mode}")
    assert kernels.quadruple(3) == 12
    assert len(list(tmp_path.rglob("*.nbi"))) == indexes
    assert kernels.double(3) == 6
