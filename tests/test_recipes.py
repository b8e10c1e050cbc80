"""Every bundled recipe trains, at toy size, into a folder that loads."""

import math
import string

import pytest

from syntax_models import train
from syntax_models.pipelines.loading import load_model
from syntax_models.training.recipe.builder import gather_settings
from syntax_models.training.recipe.files import bundled_recipes
from tests.tiny import PAIRS, tiny_recipe, tiny_t5


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_recipe_trains_at_toy_size(name, tmp_path):
    given = gather_settings(name)
    model_type = given["model.type"].value
    tiny = tiny_recipe(model_type, tmp_path, max_steps=2)
    sizes = {f"model.{key}": value for key, value in tiny.pop("model").items()}
    if "tokenizer.emphasis_separator" in given:
        lines = [f"{source} ; {source.split()[0]}\t{target}\n" for source, target in PAIRS]
        (tmp_path / "pairs.tsv").write_text("".join(lines), encoding="utf-8")
    if "tokenizer.feature_columns" in given:
        lines = [f"{source}\t{target}\tV;PST\n" for source, target in PAIRS]
        (tmp_path / "pairs.tsv").write_text("".join(lines), encoding="utf-8")
    if "model.pretrained_model" in given:
        letters = string.ascii_letters + ".,?"  # A rewrite that it cannot spell is not learnt.
        sizes["model.pretrained_model"] = tiny_t5(tmp_path / "t5", letters)
    del tiny["learning_rate"]
    settings = tiny | sizes | {"data.validation_file": tiny["data.train_file"]}

    results = train(name, tmp_path / "run", settings=settings)

    assert results["steps"] >= 1 and results["skipped_steps"] == 0
    perplexities = [value for key, value in results["validation"].items() if "perplexity" in key]
    assert perplexities and all(math.isfinite(value) and value >= 1 for value in perplexities)
    assert load_model(tmp_path / "run")[0].config.model_type == model_type
