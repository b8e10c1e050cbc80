"""The README's examples run, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from tests.tiny import PAIRS, TREES, needs_base, needs_english_encoder

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def commands(block):
    parts = re.split(r"\n| && ", block)
    return [shlex.split(part)[1:] for part in parts if part.startswith("syntax-models ")]


def test_the_first_command_learns_scan(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (command,) = commands(blocks("sh")[0])
    status, out, _ = cli(*command)
    accuracy = re.search(r"Test: exact match ([\d.]+)%", out)
    assert status == 0 and float(accuracy[1]) >= 99 and "output: I_" in out


def test_the_python_prints_what_its_comment_says(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, code = blocks("python")
    exec(code, {})
    first, *alignment = capsys.readouterr().out.splitlines()
    assert f"# {first}\n" in code and f"target: {first}" in alignment


@needs_english_encoder
def test_the_snips_model_prints_what_the_comments_say(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    code, _ = blocks("python")
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", code, re.M)


@needs_base(ROOT / "model_cards/sivae-t5-paraphrase")
def test_the_paraphraser_prints_what_the_text_says(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    (command,) = commands(blocks("sh")[1])
    status, out, _ = cli(*command)
    assert status == 0 and f"This prints `{out.strip()}`" in README


def test_the_commands_for_your_own_data_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pairs.tsv").write_text("\n".join(map("\t".join, PAIRS)), encoding="utf-8")
    Path("sentences.trees").write_text("\n".join(TREES), encoding="utf-8")
    for command in commands(blocks("sh")[2]):
        status, out, err = cli(*command, *["--max-steps", 30] * (command[0] == "train"))
        assert status == 0 and out.strip(), err


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
