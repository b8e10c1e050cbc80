import contextlib
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from transformers import pipeline

from syntax_models.data.named import DATASETS
from syntax_models.models.common.hub.cards import warn_of_cautions
from syntax_models.training.cards import UNDESCRIBED
from syntax_models.training.cards.builder import build_card
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.run import train, train_seeds
from tests.tiny import MODEL_TYPES, needs_base, task_for, tiny_recipe
from tests.training.toy import write_pairs

MODEL_CARDS = Path(__file__).parents[2] / "model_cards"
SHIPPED = sorted(config.parent for config in MODEL_CARDS.glob("*/config.json"))
MARKUP = ["<script>x</script> ```", "--- [a](b) |", "!!python/none ''' \"\"\" \\ =SUM(1)"]


def blocks(card, language):
    tokens = MarkdownIt().parse(card.text)
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def run_example(folder):
    [code] = blocks(ModelCard.load(folder / "README.md"), "python")
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {})
    return printed.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_every_model_has_a_true_card_whose_example_runs(tiny_run, model_type):
    folder = tiny_run(model_type)
    assert task_for(model_type).card is not UNDESCRIBED
    card = ModelCard.load(folder / "README.md")
    assert str(folder.parent) not in card.content
    results = json.loads((folder / "results.json").read_text())
    measured = {result.metric_type: result.metric_value for result in card.data.eval_results}
    assert measured["perplexity"] == pytest.approx(results["test"]["perplexity"], abs=1e-6)
    printed = run_example(folder).strip()
    assert printed
    for example in card.data.get("widget", [])[:1]:
        assert printed == example["output"]["text"]


def test_a_card_credits_a_base_model_from_the_hub_and_names_no_folder(tiny_run, tmp_path):
    folder = tiny_run("qcfg_spans")
    recipe = load_recipe(folder / "recipe.yaml")
    results = json.loads((folder / "results.json").read_text())
    for name, credited in ("maker/encoder", "maker/encoder"), (str(tmp_path), None):
        own = replace(recipe, model=recipe.model | {"pretrained_encoder": name})
        assert ModelCard(build_card(task_for("qcfg"), own, [results])).data.base_model == credited


@pytest.mark.parametrize(
    "folder", [pytest.param(f, id=f.name, marks=needs_base(f)) for f in SHIPPED]
)
def test_a_shipped_model_gives_its_card_s_examples(folder):
    assert run_example(folder).strip()
    model = pipeline("paraphrase" if "sivae" in folder.name else "transduction", model=str(folder))
    for example in ModelCard.load(folder / "README.md").data.get("widget", []):
        [result] = model(example["text"])
        assert "output" not in example or result["generated_text"] == example["output"]["text"]


@pytest.mark.filterwarnings("ignore:.*may not suit")
def test_the_shipped_paraphraser_gives_its_card_s_outputs():
    folder = MODEL_CARDS / "sivae-paraphrase"
    text = ModelCard.load(folder / "README.md").text
    rows = re.findall(r"^\| (.*) \| `(.*)` \| (.*) \|$", text, re.MULTILINE)
    para = pipeline("paraphrase", model=str(folder))
    assert len(rows) == 20
    for source, template, output in rows:
        assert para(source, template)[0]["generated_text"] == output


def test_the_shipped_sivae_starts_and_ends_an_interpolation_at_its_inputs():
    sivae = pipeline("paraphrase", model=str(MODEL_CARDS / "sivae-conditional"))
    ends = ["I like tea.", "Where is the station?"]
    steps = [each["generated_text"] for each in sivae.interpolate(*ends, steps=5)]
    assert steps[::4] == ends and steps[2] not in ends
    assert sivae.encode(ends).shape == (2, 96)


def test_users_text_stays_text(tmp_path):
    recipe = tiny_recipe("qcfg", tmp_path, description="\n---\n# <b>mine</b>\n```\n\x1b[0m")
    path = write_pairs(tmp_path / "<i>`.tsv", [(text, text) for text in MARKUP])
    recipe |= {"data.train_file": str(path), "data.test_file": str(path)}
    train(recipe, tmp_path / "run")
    card = ModelCard.load(tmp_path / "run" / "README.md")
    assert [example["text"] for example in card.data.widget] == MARKUP
    page = MarkdownIt().render(card.text)
    assert not any(tag in page for tag in ("<script", "<b>", "<i>", 'href="b"', "<hr"))
    assert all(f"source: {text}\n" in blocks(card, "text")[0] for text in MARKUP)
    assert yaml.safe_load(blocks(card, "yaml")[0])["description"] == recipe["description"]
    assert run_example(tmp_path / "run").strip() == card.data.widget[0]["output"]["text"]


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_recipe_in_a_card_is_the_run_s(tiny_run, model_type, tmp_path):
    folder = tiny_run(model_type)
    [text] = blocks(ModelCard.load(folder / "README.md"), "yaml")
    (tmp_path / "recipe.yaml").write_text(text)
    files = dict.fromkeys(("data.train_file", "data.test_file"), "moved")
    shown, used = (load_recipe(each / "recipe.yaml", files) for each in (tmp_path, folder))
    assert shown == used


def test_named_data_is_credited_only_where_it_was_used(recipe, tmp_path, monkeypatch):
    monkeypatch.setitem(DATASETS, "scan-jump", replace(DATASETS["scan-jump"], caution="Keep it."))
    recipe |= {"data.name": "scan-jump", "max_steps": 1}
    train(recipe, tmp_path / "own")
    assert "SCAN" not in (tmp_path / "own" / "README.md").read_text()
    recipe |= {"data.train_file": None, "data.validation_share": 0}
    (tmp_path / "scan").mkdir()
    for split in ("train", "test"):
        (tmp_path / f"scan/tasks_{split}_addprim_jump.txt").write_text("IN: jump OUT: I_JUMP\n")
    train(recipe, tmp_path / "named", data_dir=tmp_path)
    card = ModelCard.load(tmp_path / "named" / "README.md")
    assert "Lake and Baroni (2018). Licence: BSD-3-Clause" in card.text
    data = {(result.dataset_type, result.dataset_config) for result in card.data.eval_results}
    assert data == {("unknown", "scan-jump")}
    with pytest.warns(UserWarning, match="^Keep it.$"):
        warn_of_cautions(card.content)


def test_a_readme_of_one_s_own_is_never_replaced(recipe, tmp_path):
    (tmp_path / "README.md").write_text("# Mine\n")
    with pytest.warns(UserWarning, match="no card replaces it"):
        train(recipe, tmp_path, overwrite=True)
    assert (tmp_path / "README.md").read_text() == "# Mine\n"


def test_the_card_command(cli, tmp_path):
    recipe, runs, out = tiny_recipe("qcfg", tmp_path), tmp_path / "runs", tmp_path / "card"
    results = train_seeds(recipe | {"data.test_file": recipe["data.train_file"]}, runs, [1, 2])
    assert cli("card", runs, "--output-dir", out).status == 0
    assert [file.name for file in out.iterdir()] == ["README.md"]
    text = (out / "README.md").read_text()
    assert all(f"{run['test']['perplexity']:.3f}" in text for run in results)
    assert "No weights come with this card" in text
    quoted = results[0]["outputs"][0]["source"]
    assert cli("card", runs, "--output-dir", out, "--no-examples").status == 0
    assert f"source: {quoted}" in text and "source: " not in (out / "README.md").read_text()

    assert cli("card", runs, "--output-dir", out, "--weights").status == 0
    weights = [folder / "model.safetensors" for folder in (out, runs / "seed-1")]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    assert run_example(out).strip() == results[0]["outputs"][0]["output"]

    train(recipe, tmp_path / "other", settings={"seed": 3, "batch_size": 2})
    unfinished = shutil.copytree(runs / "seed-1", tmp_path / "unfinished")
    (unfinished / "results.json").unlink()
    for arguments, message in [
        ([runs], "holds a model that the card would not describe"),
        ([runs, tmp_path / "other"], "batch_size was 4 and is now 2"),
        ([runs, runs / "seed-1"], "has the same seed"),
        ([unfinished], "has not finished"),
        ([out], "is not the folder of a training run"),
    ]:
        status, _, err = cli("card", *arguments, "--output-dir", out)
        assert status == 2 and message in err


def rebuilt(folder, settings, **changes):
    results = json.loads((folder / "results.json").read_text()) | changes
    recipe = load_recipe(folder / "recipe.yaml", settings)
    return ModelCard(build_card(task_for("qcfg"), recipe, [results]))


def test_the_licence_is_the_recipe_s(tiny_run):
    assert rebuilt(tiny_run("qcfg"), {"license": "MIT"}).data.license == "mit"
    card = rebuilt(tiny_run("qcfg"), {})
    assert "license" not in card.data.to_dict() and "Name the task" in card.text


def test_a_widget_holds_no_empty_output(tiny_run):
    rows = [{"source": text, "target": "X", "output": text[1:]} for text in ("a", "bX")]
    card = rebuilt(tiny_run("qcfg"), {}, outputs=rows)
    assert card.data.widget == [{"text": "bX", "output": {"text": "X"}}]
    assert "widget" not in rebuilt(tiny_run("qcfg"), {}, outputs=rows[:1]).data.to_dict()


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [("someone/pairs", "someone/pairs"), ("data/mine", "unknown"), ("/data/gone", "unknown")],
)
def test_only_a_hub_id_is_a_data_set_s_type(tiny_run, tmp_path, monkeypatch, dataset, expected):
    (tmp_path / "data/mine").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    origins = {"train": "hub", "test": "hub"}
    card = rebuilt(tiny_run("qcfg"), {"data.dataset": dataset}, origins=origins)
    assert {result.dataset_type for result in card.data.eval_results} == {expected}
