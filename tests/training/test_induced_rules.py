"""A model with induced rules, from the command to the answer and its reasons."""

import json
import math
import shutil

import pytest
from transformers import pipeline

from syntax_models import InputError, train
from syntax_models.models.qcfg.induced import FALLBACK
from tests.nested_language import pairs
from tests.training.test_real_text import plan, write

QUICK = {"model.hidden_size": 8, "model.pretrained_encoder": None, "max_steps": 2}
QUICK |= {"model.reverse_expert": False, "generation.max_length": 120}
NESTED = "Zed says1 that the noun2 near0 a noun3 tries1 to go2 ."
TERM = (
    "SAYS_1 OPEN who is Zed and what is TRIES_1 OPEN who is {0} and how is GO_2 OPEN who is {0} "
    "SHUT SHUT SHUT"
).format("def NOUN_2 OPEN NEAR_0 is NOUN_3 SHUT")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("induced")
    data = write(folder / "a.tsv", pairs(800, 2))
    results = train("qcfg/pairs", folder / "run", settings={"data.train_file": str(data), **QUICK})
    assert results["chosen"]["model.induced_rules"]["value"] is True
    assert results["validation"]["exact_match"] == 1
    return folder / "run"


def test_the_rules_answer_with_a_new_name_and_a_new_structure(run):
    pipe = pipeline("transduction", model=str(run))
    (found,), (usual,) = pipe([NESTED, "the noun1 runs1"])
    assert found["generated_text"] == TERM and found["confidence"] < usual["confidence"]
    assert pipe.score(NESTED, TERM) == pytest.approx(found["score"])
    assert pipe(NESTED, max_length=10) == []


def test_the_networks_take_what_the_rules_leave(run):
    pipe = pipeline("transduction", model=str(run))
    asked = ["the noun1 runs1", "that that by"], ["SHUT"] * 2
    with_rules = pipe.score(*asked)
    assert pipe.align("that that by", "SHUT").target.nodes[0].label == "N0"
    pipe.model.config.induced_rules = False
    parsed, unparsed = pipe.score(*asked)
    assert with_rules == pytest.approx([parsed + math.log(FALLBACK), unparsed])


def test_align_and_rules_show_the_rules(cli, run):
    alignment = pipeline("transduction", model=str(run)).align(NESTED)
    phrases = [
        (alignment.source.text(link), alignment.target.text(index))
        for index, link in enumerate(alignment.links)
    ]
    assert phrases[0] == (NESTED.removesuffix(" ."), TERM) and ("Zed", "Zed") in phrases
    assert phrases.count(("the noun2 near0 a noun3", "def NOUN_2 OPEN NEAR_0 is NOUN_3 SHUT")) == 2
    assert alignment.to_svg().count(">NOUN_3</text>") == 2
    shown = cli("rules", run).out
    assert "(the x) → def x" in shown and "(x y z) → x OPEN y is z SHUT" in shown


def more(run, folder, rows):
    settings = {"data.train_file": str(write(folder / "b.tsv", rows)), "max_steps": 1}
    train("qcfg/pairs", folder / "next", settings=settings, init_from=run)
    return pipeline("transduction", model=str(folder / "next"))


def test_training_goes_on_with_a_new_word_and_keeps_the_old_rules(run, tmp_path):
    rows = [(f"the noun{n} hops .", f"HOP OPEN who is def NOUN_{n} SHUT") for n in range(8)]
    rows += pairs(8, 1, seed=5)
    pipe = more(run, tmp_path, rows)
    new = "SAYS_0 OPEN who is Name1 and what is HOP OPEN who is Name2 SHUT SHUT"
    found = pipe([NESTED, "Name1 says0 that Name2 hops ."])
    assert [each[0]["generated_text"] for each in found] == [TERM, new]


def test_rules_that_new_pairs_contradict_are_given_up(run, tmp_path):
    rows = [(source, target.replace("who is", "whom is")) for source, target in pairs(30, 0)]
    with pytest.warns(UserWarning, match="rules do not fit these pairs"):
        assert more(run, tmp_path, rows).model.config.rule_lines is None


def test_auto_leaves_rules_out_where_validation_shows_them_wrong(tmp_path):
    rows = pairs(800, 1)
    wrong = [(source, target + " SHUT") for source, target in pairs(40, 1, seed=6)]
    files = {"data.validation_file": str(write(tmp_path / "b.tsv", wrong))}
    draft = plan(write(tmp_path / "a.tsv", rows), **files, **QUICK)
    assert draft.recipe.model["induced_rules"] is False
    assert "0.0% of the validation pairs right" in draft.choices["model.induced_rules"].reason


def test_damaged_rules_are_refused(run, tmp_path):
    path = shutil.copytree(run, tmp_path / "copy") / "config.json"
    config = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(json.dumps(config | {"rule_lines": config["rule_lines"][:3]}), encoding="utf-8")
    with pytest.raises(InputError, match=r"rule_lines .* are damaged"):
        pipeline("transduction", model=str(path.parent))(NESTED)
