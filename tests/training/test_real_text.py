"""`qcfg/pairs` on files as people bring them, from the command to the answer."""

import json
import random

import pytest
from transformers import AutoTokenizer, pipeline

from syntax_models import InputError
from syntax_models.training.recipe import choosers
from syntax_models.training.recipe.builder import Draft, gather_settings
from syntax_models.trees.brackets import is_balanced
from tests.tiny import tiny_encoder

DRAW = random.Random(0)
NAMES = ["".join(DRAW.choices("abdeiklmnorstu", k=DRAW.randint(3, 6))) for _ in range(120)]
QUICK = ["--set=model.experts=1", "--set=model.hidden_size=32", "--set=model.reverse_expert=false"]
QUICK += ["--set=learning_rate=0.02", "--max-steps=150"]
QUESTIONS = {
    "what is the size of {}": "size(town({}))",
    "which rivers are near to {}": "river(near(town({})))",
    "how many people does {} have": "people(town({}))",
}


def write(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def questions(path):
    kinds = list(QUESTIONS.items()) * 40
    return write(path, [(x.format(n), y.format(n)) for n, (x, y) in zip(NAMES, kinds, strict=True)])


def plan(path, **settings):
    draft = Draft(gather_settings("qcfg/pairs", {"data.train_file": str(path), **settings}))
    draft.plan({}, None)
    return draft


def test_typed_questions_get_terms_reasons_and_confidences(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(choosers, "ENGLISH_ENCODER", "nobody/nothing")
    data, run = questions(tmp_path / "a.tsv"), tmp_path / "run"
    status, _, err = cli("train", "qcfg/pairs", "--train-file", data, "--output-dir", run, *QUICK)
    assert status == 0 and "their encoder cannot be had" in err
    assert cli("predict", run, "What is the size of Zorp?").out == "size(town(zorp))\n"
    tokenizer = AutoTokenizer.from_pretrained(run)
    assert (tokenizer.source_units, tokenizer.target_units) == ("text", "text")

    report = json.loads(cli("evaluate", run, "--data", data, "--json").out)
    assert report["exact_match"] == report["well_formed"] == 1 and report["calibration_error"] < 0.1
    pipe = pipeline("transduction", model=str(run))
    (known,), (odd,) = pipe(["which rivers are near to zorp", "bake us ) a cake"])
    assert odd["confidence"] < 0.5 < known["confidence"] and is_balanced(odd["generated_text"])

    table = json.loads(cli("rules", run, "--json").out)
    assert table["rules"] and all(0 < row["probability"] <= 1 for row in table["words"])
    assert any(row["source"] in NAMES and row["source"] in row["target"] for row in table["words"])
    assert table["words"][0]["target"] in cli("rules", run).out


@pytest.mark.parametrize(
    ("header", "order", "column"),
    [([], (0, 1, 2), "3"), ([], (0, 2, 1), "2"), ([("lemma", "form", "Tags")], (2, 0, 1), "tags")],
)
def test_features_join_the_source(cli, tmp_path, header, order, column):
    ends = {"V;PST": "te", "V;PRS": "t"}
    rows = header + [(name, name + end, tags) for name in NAMES for tags, end in ends.items()]
    data = write(tmp_path / "a.tsv", [[row[place] for place in order] for row in rows])
    run, flags = tmp_path / "run", ["--feature-column", column, *QUICK]
    assert cli("train", "qcfg/pairs", "--train-file", data, "--output-dir", run, *flags).status == 0
    assert json.loads(cli("evaluate", run, "--data", data, "--json").out)["exact_match"] > 0.95
    assert cli("predict", run, "Rum", "--features", "v; pst").out == "rumte\n"
    named = ["--source-column=lemma"] * bool(header)
    predicted = cli("predict", run, "--input", data, *named).out.splitlines()
    assert predicted[:2] == [NAMES[0] + "te", NAMES[0] + "t"]
    assert "--features" in cli("predict", run, "rum").err
    assert "⟨FUT⟩" in cli("predict", run, "rum", "--features=V;FUT").err
    pipe = pipeline("transduction", model=str(run))
    assert pipe({"source": "rum", "features": "V;PRS"})[0]["generated_text"] == "rumt"
    with pytest.raises(InputError, match="input 1: this model was trained with features"):
        pipe("rum")


def test_a_file_that_cannot_be_learnt_as_read_is_warned_of(cli, tmp_path):
    data = write(tmp_path / "a.tsv", [(name, " ".join(name.upper())) for name in NAMES])
    command = "train", "qcfg/pairs", "--train-file", data, "--overwrite", "--max-steps=1"
    err = cli(
        *command, "--output-dir", tmp_path / "run", "--set=tokenizer.source_units=whitespace"
    ).err
    assert 0 <= err.find("tokenizer.source_units=characters") < err.find("Examples:")
    assert "occur only once" not in cli(*command, "--output-dir", tmp_path / "run").err


def test_auto_takes_an_encoder_for_english_alone(tmp_path, monkeypatch):
    encoder = tiny_encoder(tmp_path / "encoder", [])
    monkeypatch.setattr(choosers, "ENGLISH_ENCODER", encoder)
    assert plan(questions(tmp_path / "a.tsv")).recipe.model["pretrained_encoder"] == encoder
    german = write(tmp_path / "b.tsv", [(f"was ist in {n} los", f"news({n})") for n in NAMES])
    assert plan(german).recipe.model["pretrained_encoder"] is None


def test_a_key_of_the_papers_grammar_still_gets_that_grammar(tmp_path):
    data = questions(tmp_path / "a.tsv")
    assert plan(data, **{"model.hidden_size": 16}).recipe.model["parser"] == "spans"
    model = plan(data, **{"model.nonterminals": 3}).recipe.model
    assert (model["parser"], model["nonterminals"]) == ("pcfg", 3)


@pytest.mark.parametrize("recipe", ["qcfg/pairs", "baselines/pairs-lstm"])
def test_no_default_run_stops_before_its_learning_rate_falls(tmp_path, recipe):
    draft = Draft(gather_settings(recipe, {"data.train_file": str(questions(tmp_path / "a.tsv"))}))
    draft.plan({}, None)
    assert draft.recipe.patience is None and draft.recipe.schedule == "decay_second_half"


def test_pairs_too_large_for_the_span_grammar_get_the_papers_or_a_refusal(cli, tmp_path):
    data = questions(tmp_path / "a.tsv")
    data.write_text(data.read_text() + "what " * 90 + "\t" + "size " * 90 + "\n")
    settings = {"data.validation_share": 0}
    assert plan(data, **settings).recipe.model["parser"] == "pcfg"
    flags = (
        "--set=model.parser=spans",
        "--set=data.validation_share=0",
        "--output-dir",
        tmp_path / "r",
    )
    status, _, err = cli("train", "qcfg/pairs", "--train-file", data, *flags)
    assert status == 2 and "a.tsv:121: 90 source words times 90" in err and "max_pair_cells" in err


@pytest.mark.parametrize(
    ("shape", "words", "wanted"), [("{}", 300, True), ("( {} )", 300, False), ("{}", 30, False)]
)
def test_only_free_targets_with_no_brackets_get_a_long_history(tmp_path, shape, words, wanted):
    rows = [(f"a{n % words} b{n}", shape.format(f"x{n % words} y")) for n in range(900)]
    settings = {"model.parser": "spans", "model.induced_rules": False, "data.kind": "open"}
    assert plan(write(tmp_path / "a.tsv", rows), **settings).recipe.model["long_history"] is wanted


def test_a_run_says_when_validation_must_be_easier_than_new_text(tmp_path):
    def notes(targets):
        path = tmp_path / "a.tsv"
        path.write_text("".join(f"say w{n}\t{target}\n" for n, target in enumerate(targets)))
        settings = {"data.train_file": str(path), "model.pretrained_encoder": None}
        return " ".join(Draft(gather_settings("qcfg/pairs", settings)).plan({}, None).notes)

    assert "20 examples have a word" in notes([*(f"A B{n}" for n in range(20)), *["A C"] * 20])
    assert "examples have a word" not in notes([f"A w{n}" for n in range(40)])
