import subprocess
import sys

import pytest


def test_a_missing_model_is_one_message(cli, tmp_path):
    name = tmp_path / "[red]x[/red]"
    assert cli("predict", name, "jump") == (2, "", f"error: {name}: no such model folder\n")


def test_usage_errors_quote_markup_as_typed(cli):
    status, _, err = cli("predict", "model", "--[/bold]")
    assert status == 2
    assert "[/bold]" in err


@pytest.mark.parametrize("command", ["predict", "evaluate", "align"])
def test_ctrl_c_is_quiet(cli, monkeypatch, command):
    def interrupt(_):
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
        assert process.stderr.read() == b""
    assert process.returncode == 1
