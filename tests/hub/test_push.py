import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import HfApi, ModelCard, hf_hub_download
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline
from typer.main import get_command

from syntax_models import InputError, train
from syntax_models.cli.main import app
from syntax_models.models.common.hub.cards import for_repository
from syntax_models.models.common.hub.merging import merged_card
from tests.tiny import tiny_recipe

REPO = "tester/model"
PUBLISHED = {
    *("README.md", "config.json", "generation_config.json", "model.safetensors"),
    *("load_syntax_models.py", "tokenizer_config.json", "source_vocab.json", "target_vocab.json"),
    "rules.json",
}


@pytest.fixture
def run(tiny_run):
    return tiny_run("qcfg")


def assert_published(hub, run, revision="main"):
    files = hub.files(REPO, revision)
    assert set(files) == PUBLISHED
    assert files["model.safetensors"] == (run / "model.safetensors").read_bytes()
    card = ModelCard(files["README.md"].decode())
    assert card.data.eval_results and f'MODEL = "{REPO}"' in card.text
    assert [name for name, content in files.items() if str(run.parent).encode() in content] == []
    assert len(hub.store.repos[REPO]["commits"]) == 2  # The first one is the Hub's own.


def test_push_sends_the_model_alone_in_one_commit(hub, cli, run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    for name in ("checkpoint.safetensors", "optimizer.pt", "notes.txt"):
        (folder / name).write_text("private")
    status, out, _ = cli("push", folder, "model")
    assert status == 0 and out.startswith(f"{hub.url}/{REPO}/commit/")
    assert cli("push", folder, REPO).status == 0
    assert_published(hub, folder)


def test_push_to_hub_brings_the_tokenizer_and_the_card(hub, run):
    AutoModelForSeq2SeqLM.from_pretrained(run).push_to_hub(REPO, tags=["mine"])
    assert_published(hub, run)
    assert ModelCard.load(REPO).data.tags == ["syntax-models", "qcfg", "mine"]


def test_a_pipeline_pushes_the_same_files(hub, run):
    pipeline("transduction", model=str(run)).push_to_hub(REPO)
    assert_published(hub, run)


def test_changed_weights_do_not_get_the_old_results(hub, run):
    model = AutoModelForSeq2SeqLM.from_pretrained(run)
    next(model.parameters()).data += 1
    model.push_to_hub(REPO)
    assert set(hub.files(REPO)) == PUBLISHED
    assert not ModelCard.load(REPO).data.eval_results
    with pytest.warns(UserWarning, match="keeps its card"):
        model.push_to_hub(REPO)


def test_a_model_built_in_memory_needs_its_tokenizer(hub, run):
    loaded = AutoModelForSeq2SeqLM.from_pretrained(run)
    loaded.config.name_or_path = ""
    model = AutoModelForSeq2SeqLM.from_config(loaded.config)
    with pytest.warns(UserWarning, match="no tokenizer is sent"):
        model.push_to_hub("tester/bare")
    model.push_to_hub(REPO, tokenizer=AutoTokenizer.from_pretrained(run))
    assert set(hub.files(REPO)) == PUBLISHED - {"rules.json"}  # Only a run records its rules.


def test_a_recipe_pushes_to_a_private_branch(hub, cli, tmp_path, monkeypatch):
    settings = {"hub_model_id": REPO, "hub_private_repo": True, "hub_revision": "first"}
    recipe = tiny_recipe("qcfg", tmp_path, **settings)
    train(recipe | {"data.test_file": recipe["data.train_file"]}, tmp_path / "run")
    assert_published(hub, tmp_path / "run", "first")
    assert hub.files(REPO) == {} and b"hub_" not in hub.files(REPO, "first")["README.md"]
    model = AutoModelForSeq2SeqLM.from_pretrained(REPO, revision="first")
    torch.testing.assert_close(model.state_dict(), load_file(tmp_path / "run/model.safetensors"))
    model.push_to_hub("tester/copy")
    assert set(hub.files("tester/copy")) == PUBLISHED
    assert 'MODEL = "tester/copy"' in ModelCard.load("tester/copy").text

    monkeypatch.delenv("HF_TOKEN")
    status, _, err = cli("predict", REPO, "jump")
    assert status == 2 and "a private one needs `hf auth login`" in err


def test_private_never_sends_to_a_public_repository(hub, cli, run):
    HfApi().create_repo(REPO)
    status, _, err = cli("push", run, REPO, "--private")
    assert status == 2 and "is public" in err
    assert hub.files(REPO) == {}


@pytest.mark.parametrize(
    ("token", "repo_id", "message"),
    [("", REPO, "there is no Hub token"), ("hf_x", REPO, "refused the token"),
     ("hf_x", "a/b/c", "is not a repository id")],
)  # fmt: skip
def test_a_refusal_is_one_line(hub, cli, run, monkeypatch, token, repo_id, message):
    monkeypatch.setenv("HF_TOKEN", token)
    status, _, err = cli("push", run, repo_id)
    assert status == 2 and message in err and err.count("\n") == 1
    assert hub.store.repos == {}


def test_a_missing_token_is_noticed_before_training(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(InputError, match="no Hub token"):
        train(tiny_recipe("qcfg", tmp_path, hub_model_id=REPO), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("route", ["/repos/create", "/lfs/", "/commit/"])
def test_a_dropped_connection_loses_no_training(hub, cli, tmp_path, monkeypatch, route):
    monkeypatch.setattr("time.sleep", lambda _: None)  # The client waits between its attempts.
    hub.drop = route
    recipe = tiny_recipe("qcfg", tmp_path, hub_model_id=REPO)
    with pytest.raises(InputError, match="connection to the Hub failed") as failure:
        train(recipe | {"data.test_file": recipe["data.train_file"]}, tmp_path / "my run")
    hub.drop = None
    command = shlex.split(str(failure.value).partition("publish it with: ")[2])
    assert cli(*command[1:]).status == 0
    assert_published(hub, tmp_path / "my run")


def test_a_repository_of_pickles_is_refused_without_asking_for_a_conversion(hub, run, monkeypatch):
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", pytest.fail)
    api = HfApi()
    api.create_repo(REPO)
    for name, source in ("config.json", run / "config.json"), ("pytorch_model.bin", b"pickle"):
        api.upload_file(path_or_fileobj=source, path_in_repo=name, repo_id=REPO)
    with pytest.raises(InputError, match="pickled weights are never read"):
        AutoModelForSeq2SeqLM.from_pretrained(REPO)


def edit_card(change):
    card = ModelCard(hub_card())
    change(card)
    upload_card(card)


def upload_card(card):
    """Not `card.push_to_hub`, which in older clients ignores HF_ENDPOINT to validate."""
    HfApi().upload_file(path_or_fileobj=str(card).encode(), path_in_repo="README.md", repo_id=REPO)


def hub_card(revision=None):
    return Path(hf_hub_download(REPO, "README.md", revision=revision)).read_text()


def test_pushing_again_keeps_the_edits_made_on_the_hub(hub, cli, run, tmp_path):
    def change(card):
        card.data.license, card.data.tags = "mit", [*card.data.tags, "mine"]
        card.text = card.text.replace("## Use", "By my lab.\n\n## Use").replace(
            "## Limits", "## Gaps"
        )
        card.text += "\n## Citation\n\nCite me.\n"

    assert cli("push", run, REPO).status == 0
    edit_card(change)
    recipe = tiny_recipe("qcfg", tmp_path, seed=2, license="apache-2.0")
    results = train(recipe | {"data.test_file": recipe["data.train_file"]}, tmp_path / "new")
    # A card that has been through a download must not pass its edits off as pushed text.
    assert cli("push", REPO, REPO).status == 0
    status, _, err = cli("push", tmp_path / "new", REPO)
    assert status == 0 and "keeps its own license, 'mit'" in err
    card, new = ModelCard(hub_card()), ModelCard.load(tmp_path / "new/README.md")
    assert card.data.license == "mit" and card.data.tags == ["syntax-models", "qcfg", "mine"]
    assert card.data.eval_results == new.data.eval_results
    assert f"{results['test']['perplexity']:.3f}" in card.text
    new.text = for_repository(new.text, REPO)
    change(new)
    assert card.text.partition("<!--")[0].split() == new.text.split()


@pytest.mark.parametrize("is_ours", [True, False], ids=["an earlier release's", "a person's"])
def test_a_card_with_no_record_keeps_its_additions(hub, cli, run, is_ours):
    card = ModelCard.load(run / "README.md") if is_ours else ModelCard("---\nlanguage: en\n---\n")
    card.data.license, card.text = "mit", card.text + "\nCite me.\n"
    HfApi().create_repo(REPO)
    upload_card(card)
    assert cli("push", run, REPO).status == 0
    card = ModelCard(hub_card())
    assert card.data.license == "mit" and card.data.eval_results
    assert [card.text.count(part) for part in ("Cite me.", "## Results", "MODEL = ")] == [1, 1, 1]


def test_a_branch_loads_by_the_commands_and_by_its_card(
    hub, cli, toy_folder, run, tmp_path, capsys
):
    assert cli("push", toy_folder, REPO, "--revision", "toy").status == 0
    assert cli("predict", REPO, "jump twice", "--revision", "toy").out == "JUMP JUMP\n"
    for arguments, message in [
        ([REPO], "if it was pushed to a branch, give --revision"),
        ([REPO, "--revision", "typo"], "no branch, tag or commit 'typo'"),
        ([toy_folder, "--revision", "toy"], "is a folder"),
    ]:
        status, _, err = cli("align", arguments[0], "jump", *arguments[1:])
        assert status == 2 and message in err
    recipe = tmp_path / "recipe.yaml"
    data = tiny_recipe("qcfg", tmp_path)["data.train_file"]
    recipe.write_text(f"model: {{type: qcfg}}\nmax_steps: 1\ndata: {{train_file: {data}}}")
    training = "train", recipe, "--output-dir", tmp_path / "more", "--revision", "toy"
    assert "set hub_revision" in cli(*training).err
    assert cli(*training, "--init-from", REPO).status == 0

    assert cli("push", run, REPO, "--revision", "run").status == 0
    assert cli("push", REPO, REPO, "--from-revision", "run", "--revision", "copy").status == 0
    for branch in "toy", "run", "copy":
        code = hub_card(branch).partition("```python")[2].partition("```")[0]
        assert set(re.findall('revision="(.*)"', code)) == {branch}
        exec(code, {})
    assert capsys.readouterr().out.strip()


def test_every_command_that_loads_a_model_takes_a_revision_and_a_device():
    flags = {
        name: {each.name for each in own.params} for name, own in get_command(app).commands.items()
    }
    loading = {name for name in flags if "model" in flags[name]} | {"train"}
    assert {name for name in flags if "revision" in flags[name]} == loading
    assert {name for name in flags if "device" in flags[name]} == loading - {"push", "templates"}


def test_a_paragraph_that_both_sides_rewrote_stays_twice():
    edited = merged_card("# A\n\nScores 1.\n\nEnd.", None).replace("Scores 1.", "Scores 1, wow.")
    with pytest.warns(UserWarning, match=r"two versions .* 'Scores 1, wow.'"):
        text = merged_card("# A\n\nScores 2.\n\nEnd.", edited)
    assert text.startswith("# A\n\nScores 2.\n\nScores 1, wow.\n\nEnd.\n\n<!--")
