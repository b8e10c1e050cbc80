"""A program written against a release still runs. `tests/fixtures/interface.py` made the lists."""

import importlib
import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

import syntax_models
from syntax_models import aliases
from syntax_models.data.pairs import Pair
from syntax_models.training.tasks import Task
from syntax_models.training.tasks.registry import TASKS
from tests.fixtures import interface

RELEASED = json.loads(Path(interface.__file__).with_name("interface-0.1.0.json").read_text())
MODULES = " ".join(RELEASED["modules"].values()).split()


def missing(released, current):
    lost = {
        key: set(own.split()) - set(current.get(key, "").split()) for key, own in released.items()
    }
    return {key: sorted(words) for key, words in lost.items() if words}


def accepts(current, released):
    """Whether every call that the released arguments allowed still means the same."""
    old, new = released.split(), current.split()
    keywords = {word for word in old if word != "*"}
    by_place = [word for word in old[: old.index("*") if "*" in old else None] if word != "**"]
    # An argument may gain a default, but not lose or change one.
    kept = {*new, *(word.partition("=")[0] for word in new)}
    in_order = [word.partition("=")[0] for word in by_place] == [
        word.partition("=")[0] for word in new[: len(by_place)]
    ]
    required = {word for word in new if "=" not in word and word[0] != "*"}
    return in_order and keywords <= kept and required <= keywords


@pytest.mark.parametrize(
    ("current", "verdict"),
    [
        ("a b=1 * c=2 **", True),
        ("a=0 b=1 c=2 d=3 **", True),
        ("a b=1 d=3 * c=2 **", True),
        ("b=1 a * c=2 **", False),
        ("a * b=1 c=2 **", False),
        ("a b=5 * c=2 **", False),
        ("a b * c=2 **", False),
        ("a b=1 * c=2 d **", False),
        ("a b=1 * c=2", False),
    ],
)
def test_what_counts_as_a_compatible_signature(current, verdict):
    assert accepts(current, "a b=1 * c=2 **") == verdict


def test_every_module_imports_and_is_an_attribute_of_its_package():
    for name in MODULES:
        module = importlib.import_module(f"syntax_models.{name}")
        found = reduce(getattr, name.split("."), syntax_models)
        # As in the release, this function hides the module of its name.
        assert found is module or (name == "charts.target.viterbi" and callable(found))


def test_the_table_lists_released_modules_and_leads_somewhere():
    for package, modules in aliases.MOVED.items():
        for module, homes in modules.items():
            assert f"{package}.{module}" in MODULES
            for home in homes.split():
                assert importlib.import_module(home, f"syntax_models.{package}").__file__


def test_a_new_process_reaches_old_paths_by_attribute_and_by_import():
    code = """
import functools, sys, syntax_models
for name in sys.argv[1:]:
    functools.reduce(getattr, name.split("."), syntax_models)
assert not {"gradio", "syntax_models.cli"} & set(sys.modules)
import syntax_models.cli.align
from syntax_models.cli import explain, report, rows
from syntax_models.data.catalog import *
from syntax_models.training.processes import CostMeter, peak_memory_mb
assert syntax_models.cli.align.align is explain.align and load_split("scan-simple", "test")
assert rows.Texts is syntax_models.cli.options.Texts and not hasattr(report, "absent")
"""
    eager = RELEASED["modules"]["imported with the package"].split()
    done = subprocess.run([sys.executable, "-c", code, *eager], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_name_takes_its_arguments(name):
    current = interface.describe_name(name)
    for member, released in RELEASED["names"][name].items():
        assert member in current
        if (name, member) == ("training.pair_task:PairTask", "__init__"):
            # It handed all but `groups` on to `Task`.
            released = RELEASED["names"]["training.task:Task"][member] + " * groups=None"
        assert released is None or accepts(current[member], released), (member, current[member])


def test_every_flag_remains():
    assert not missing(RELEASED["flags"], interface.flags())


def test_every_recipe_and_key_remains():
    assert not missing(RELEASED["recipes"], interface.recipe_keys())


def test_every_result_key_remains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = {name: " ".join(interface.keys_of(each)) for name, each in interface.results().items()}
    assert not missing(RELEASED["results"], keys)


def test_a_pair_task_finds_words_without_a_recipe():
    assert len(TASKS["qcfg"].words(Pair("a b a", "a"))) == 3


def test_a_released_subclass_of_task_has_every_method_that_it_needs():
    assert Task.__abstractmethods__ <= RELEASED["names"]["training.task:Task"].keys()
