import json
import random

import pytest
from transformers import pipeline

from syntax_models import InputError
from syntax_models.data.named import scan
from syntax_models.data.pairs import Pair
from syntax_models.training.recipe.builder import Draft, gather_settings
from syntax_models.training.recipe.files import recipe_settings
from syntax_models.training.splits import Splits

LEFT, RIGHT = "(S (X (T a) (T b)) (T c))", "(S (T a) (X (T b) (T c)))"
TINY = "--max-steps=2", "--set=model.hidden_size=8", "--set=generation.num_samples=5"


def pairs_of(kind):
    if kind == "closed":
        return [Pair(*pair) for pair in scan.simple_split()["train"][:300]]
    draw = random.Random(0)
    weights = [1 / rank for rank in range(1, 600)]
    rows = [[f"w{n}" for n in draw.choices(range(1, 600), weights, k=8)] for _ in range(300)]
    change = str if kind == "rewriting" else str.upper
    return [Pair(" ".join([*row, "."]), change(" ".join([*row[::-1], "."]))) for row in rows]


def choose(kind, recipe="qcfg/pairs", copies=1, **settings):
    draft, pairs = Draft(gather_settings(recipe, settings)), pairs_of(kind)
    draft.choose(Splits({"train": pairs[30:] * copies, "validation": pairs[:30]}), early=False)
    draft.check()
    return draft.recipe, draft.choices


@pytest.mark.parametrize(
    ("kind", "copy", "min_count"),
    [("closed", False, 1), ("rewriting", True, 3), ("translation", False, 2)],
)
def test_the_data_picks_the_group_and_the_vocabulary(kind, copy, min_count):
    assert choose(kind)[0].data.kind == ("closed" if kind == "closed" else "open")
    recipe, choices = choose(kind, **({} if kind == "closed" else {"model.tree_samples": 2}))
    assert f"qcfg/pairs-{kind} gives" in choices["data.kind"].reason
    for key, setting in recipe_settings(f"qcfg/pairs-{kind}").items():
        if key.startswith("model.") and setting.value != "auto":
            assert recipe.model[key.removeprefix("model.")] == setting.value
    recipe, _ = choose(kind, "baselines/pairs-lstm")
    assert (recipe.model["copy"], recipe.tokenizer.joint) == (copy, copy)
    assert recipe.tokenizer.min_count == min_count


@pytest.mark.parametrize(
    ("kind", "copies", "wanted"),
    [("translation", 1, True), ("rewriting", 1, False), ("rewriting", 20, True)],
)
def test_few_pairs_that_copy_learn_words_slowly(kind, copies, wanted):
    model = choose(kind, copies=copies, **{"data.kind": kind})[0].model
    assert (model["word_shortcut"], model["scaled_scores"]) == (wanted, wanted)


def test_the_users_settings_win(tmp_path):
    (tmp_path / "mine.yaml").write_text("base: qcfg/pairs\nmodel:\n  hidden_size: 12\n")
    given = {"model.copy": False, "model.nonterminals": 3}
    recipe, choices = choose("rewriting", tmp_path / "mine.yaml", **given)
    assert [recipe.model[key] for key in ("hidden_size", "copy", "nonterminals")] == [12, False, 3]
    assert "model.copy" not in choices
    assert choose("closed", **{"data.kind": "translation"})[0].data.kind == "translation"
    assert choose("closed", **{"model.copy": True})[0].model["copy"]
    assert choose("closed", **{"tokenizer.emphasis_column": "3"})[0].model["marked_words"]


def test_rules_between_keys_wait_for_the_group():
    assert choose("closed", **{"model.syntax_penalty": 0.5})[0].model["syntax_penalty"] == 0.5
    with pytest.raises(InputError, match=r"^settings: .*syntax_penalty need encoder nearest_words"):
        choose("translation", **{"model.syntax_penalty": 0.5})
    with pytest.raises(InputError, match=r"^settings: this model has no settings for each"):
        choose("closed", "baselines/pairs-lstm", **{"data.kind": "closed"})


def test_trees_and_emphasis_go_from_columns_to_the_model(cli, tmp_path):
    data, folder = tmp_path / "a.tsv", tmp_path / "run"
    rows = [f"a b c\tX Y\t{word}\t{tree}" for word in "ab" for tree in (LEFT, RIGHT)]
    data.write_text("\n".join(["source\ttarget\tFocus\tparse", *rows]))
    columns = "--set=tokenizer.emphasis_column=focus", "--set=tokenizer.tree_column=parse"
    trained = cli(
        "train", "qcfg/pairs", "--train-file", data, "--output-dir", folder, *columns, *TINY
    )
    assert trained.status == 0, trained.err

    assert cli("evaluate", folder, "--data", data, "--predictions", tmp_path / "o.tsv").status == 0
    written = [line.split("\t") for line in (tmp_path / "o.tsv").read_text().splitlines()[1:]]
    pipe = pipeline("transduction", model=str(folder))
    sources = [{"source": "a b c", "emphasis": row[2], "tree": row[3]} for row in written]
    scores = pipe.score(sources, ["X Y"] * 4)
    assert len(set(scores)) == 4
    assert [float(row[-1]) for row in written] == pytest.approx(scores, abs=1e-4)
    predicted = cli("predict", folder, "--input", data, "--json").out.splitlines()
    assert [json.loads(line)["results"] for line in predicted] == [
        [pytest.approx(result, abs=1e-4) for result in pipe(source)] for source in sources
    ]
    for tree, span in (LEFT, [0, 2]), (RIGHT, [1, 3]):
        aligned = json.loads(cli("align", folder, tree, "X Y", "--emphasis=a", "--json").out)
        assert span in [[node["start"], node["end"]] for node in aligned["source"]["nodes"]]

    assert "sentence 1: this source has no tree" in cli("predict", folder, "a", "--emphasis=a").err
    with pytest.raises(InputError, match="input 2: this source has no tree"):
        pipe([sources[0], {"source": "a b", "emphasis": "a"}])
    data.write_text("source\ttarget\tfocus\tparse\na b c\tX\ta\t\n")
    assert "a.tsv:2: this source has no tree" in cli("evaluate", folder, "--data", data).err
    assert "no column 'x'" in cli("predict", folder, "--input", data, "--tree-column=x").err
