import re
import subprocess
import sys

import pytest

import syntax_models


def test_a_missing_model_is_one_message(cli, tmp_path):
    name = tmp_path / "[red]x[/red]"
    assert cli("predict", name, "jump") == (2, "", f"error: {name}: no such model folder\n")


def test_usage_errors_quote_markup_as_typed(cli):
    status, _, err = cli("predict", "model", "--[/bold]")
    assert status == 2
    assert "[/bold]" in err


@pytest.mark.parametrize("command", ["predict", "evaluate", "align"])
def test_ctrl_c_is_quiet(cli, monkeypatch, command):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        f"syntax_models.cli.{command.replace('align', 'explain')}.load_model", interrupt
    )
    assert cli(command, "model", "--data=x" if command == "evaluate" else "x") == (130, "", "")


def test_standard_input_streams_and_a_closed_pipe_is_quiet(toy_folder):
    command = [sys.executable, "-m", "syntax_models", "predict", toy_folder, "--input", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, "--batch-size", "1"], **pipes, bufsize=0) as process:
        for line, answer in (b"jump twice\n", b"JUMP JUMP\n"), (b"\n", b"\n"):
            process.stdin.write(line)
            assert process.stdout.readline() == answer
        process.stdout.close()
        process.stdin.write(b"walk\n")
        process.stdin.close()
        assert re.sub(rb"^Compiling the charts.*\n", b"", process.stderr.read()) == b""
    assert process.returncode == 1


SCRIPT = "from syntax_models.cli.main import main; main()"
HEAVY = {"torch", "transformers", "numba", "accelerate", "datasets", "nltk"}


def imports_of(*arguments, cwd):
    """Runs Python, and gives its status, its output and the packages that it imported."""
    command = [sys.executable, "-X", "importtime", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    packages = re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE)
    return done.returncode, done.stdout, set(packages)


@pytest.mark.parametrize("start", [["syntax-models"], ["-m", "syntax_models"]], ids=" ".join)
@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        ("--help", 0, "predict"),
        ("evaluate --help", 0, "--threads"),
        ("recipes", 0, "qcfg/pairs"),
        ("recipes qcfg/pairs", 0, "description:"),
        ("predict model --mistyped", 2, ""),
        ("mistyped", 2, ""),
    ],
)
def test_what_needs_no_model_imports_no_torch(tmp_path, start, arguments, status, shown):
    (tmp_path / "syntax-models").write_text(SCRIPT)
    code, out, packages = imports_of(*start, *arguments.split(), cwd=tmp_path)
    assert code == status and shown in out
    assert "typer" in packages and not HEAVY & packages


def test_a_program_that_imports_any_module_gets_the_tasks(tmp_path):
    # Its own name is not the last argument, and it is imported while `-m` is still at work.
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("import syntax_models.errors")
    check = "from transformers.pipelines import get_supported_tasks as tasks; print(*tasks())"
    (tmp_path / "mine/__main__.py").write_text(check)
    _, out, _ = imports_of("-m", "mine", "syntax_models", cwd=tmp_path)
    assert {"transduction", "paraphrase"} <= set(out.split())


def test_exported_names_also_load_when_first_asked_for(monkeypatch):
    for name in syntax_models.__all__:
        exported = vars(syntax_models)[name]
        monkeypatch.delattr(syntax_models, name)
        assert getattr(syntax_models, name) is exported
    assert not hasattr(syntax_models, "absent")


def test_threads_are_set_only_when_asked_for(cli, toy_folder, monkeypatch):
    asked = []
    monkeypatch.setattr("torch.set_num_threads", asked.append)
    assert cli("predict", toy_folder, "jump").out == "JUMP\n"
    assert cli("predict", toy_folder, "jump", "--threads=3").out == "JUMP\n"
    assert cli("predict", toy_folder, "jump", "--threads=0").status == 2
    assert asked == [3]
