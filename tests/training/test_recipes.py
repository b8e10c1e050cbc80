import re
from pathlib import Path
from typing import get_type_hints

import pytest

from syntax_models.errors import InputError
from syntax_models.training.recipe import Recipe
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.recipe.files import bundled_recipes, parse_assignment
from syntax_models.training.tasks.pairs import PairDataSettings, PairTokenizerSettings

TOY = "model:\n  type: toy\n"


def write(folder, text, name="recipe.yaml"):
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return path


def test_values_mean_what_they_look_like(tmp_path):
    text = (
        "learning_rate: 5e-4  # a comment\nmax_examples: 2.5e4\nmax_steps: 1_000\nseed: 010\n"
        "betas: [0.75, 999e-3]\ndescription: 2020-01-01\nweight_decay: 0\n"
        "data:\n  source_column: no\n  target_column: 2\n  train_file: 007\ntokenizer:\n"
    )
    recipe = load_recipe(write(tmp_path, TOY + text))
    assert (recipe.learning_rate, recipe.betas, recipe.weight_decay) == (0.0005, (0.75, 0.999), 0)
    assert (recipe.max_examples, recipe.max_steps, recipe.seed) == (25000, 1000, 10)
    assert type(recipe.max_examples) is int and type(recipe.weight_decay) is float
    assert recipe.description == "2020-01-01"
    data = recipe.data
    assert (data.source_column, data.target_column, data.train_file) == ("no", 2, "007")


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "recipe.yaml"
    path.write_bytes(f"description: café\n{TOY}".replace("\n", "\r\n").encode(encoding))
    assert load_recipe(path).description == "café"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("learning_rte: 1", 3, "unknown key 'learning_rte'; did you mean 'learning_rate'?"),
        ("  hiden_size: 1", 3, "did you mean 'model.hidden_size'?"),
        ("hidden_size: 1", 3, "did you mean 'model.hidden_size'?"),
        ("  batch_size: 1", 3, "did you mean 'batch_size'?"),
        ("tokeniser:\n  joint: true", 3, "did you mean 'tokenizer'?"),
        ("generation:\n  max_len: 3", 4, "did you mean 'generation.max_length'?"),
        ("  source_vocab_size: 9", 3, "unknown key 'model.source_vocab_size'"),
        ("data:\n  name: scan-jmp", 4, "did you mean 'scan-jump'?"),
        ("optimizer: adamw", 3, "must be adam or sgd, not adamw; did you mean 'adam'?"),
        ("validation_metric: blue", 3, "did you mean 'bleu'?"),
        ("batch_size: 0", 3, "must be a whole number of at least 1, not 0"),
        ("batch_size: 2.5", 3, "must be a whole number"),
        ("batch_size: true", 3, "must be a whole number"),
        ("batch_size:", 3, "must be a whole number"),
        ("warmup_steps: auto", 3, "must be a whole number"),
        ("learning_rate: 0", 3, "must be a number above 0"),
        ("learning_rate: 1e999", 3, "must be a number"),
        ("learning_rate: .nan", 3, "must be a number"),
        ("betas: [0.9]", 3, "must be a list of 2"),
        ("betas: [0.9, 1]", 3, "under 1"),
        ("betas: &loop [*loop]", 3, "plain values only"),
        ("group_by_length: 1", 3, "must be true or false"),
        ("  hidden_size: wide", 3, "model.hidden_size must be a whole number, not wide"),
        ("data:\n  test_target_file: a", 4, "needs data.test_file"),
        ("seed: 1\nseed: 2", 4, "seed is given twice"),
        ("  type: toy", 3, "model.type is given twice"),
        ("model.type: toy", 3, "model.type is given twice"),
        ("model:\n  noise: 0", 3, "model is given twice"),
        ("data: scan-simple", 3, "data is a section"),
        ("\tseed: 1", 3, "not valid YAML"),
        ("base: qcfg/scan-simpel", 3, "did you mean 'qcfg/scan-simple'?"),
        ("base: recipe.yaml", 3, "makes a loop"),
    ],
)
def test_mistakes_name_file_line_and_cause(tmp_path, text, line, message):
    path = write(tmp_path, TOY + text)
    with pytest.raises(InputError) as error:
        load_recipe(path)
    assert str(error.value).startswith(f"{path}:{line}: ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a recipe is a YAML file"),
        ("- seed", "a recipe is a YAML file"),
        ("seed: 1", "no model.type"),
        ("modle:\n  type: toy", "did you mean 'model'"),
        ("model:\n  type: qcgf", "did you mean 'qcfg'"),
        ("seed: " + "[" * 1500, "nested too deeply"),
    ],
)
def test_files_that_are_no_recipe(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_recipe(write(tmp_path, text))


def test_overrides_beat_the_recipe_which_beats_its_base(tmp_path):
    write(tmp_path, TOY + "  noise: 0.5\n  hidden_size: 3\nseed: 4\nepochs: 2", "base.yaml")
    path = write(tmp_path, "base: base.yaml\nmodel:\n  hidden_size: 5\nbatch_size: 7")
    assignments = ["batch_size=9", "epochs=null", "betas=[0.5, 0.6]", "description=a: b #c=d"]
    recipe = load_recipe(path, dict(map(parse_assignment, assignments)))
    assert (recipe.model["noise"], recipe.model["hidden_size"]) == (0.5, 5)
    assert (recipe.seed, recipe.batch_size, recipe.epochs) == (4, 9, None)
    assert (recipe.betas, recipe.description) == ((0.5, 0.6), "a: b #c=d")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("seed", "--set seed: expected key=value"),
        ("sede=1", "--set sede: unknown key 'sede'; did you mean 'seed'?"),
        ("model=toy", "model is a section"),
        ("betas=[1", "not valid YAML"),
    ],
)
def test_mistakes_in_set(recipe, assignment, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_recipe(recipe, dict([parse_assignment(assignment)]))


@pytest.mark.parametrize("name", bundled_recipes())
def test_bundled_recipes_are_valid_and_described(name):
    assert load_recipe(name).description


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
    schemas = (Recipe, PairDataSettings, PairTokenizerSettings)
    keys = [key for schema in schemas for key in get_type_hints(schema)]
    assert [key for key in keys if f"`{key}`" not in page] == []
