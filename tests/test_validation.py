import math
import subprocess
import sys

import numpy as np
import pytest

from syntax_models import InputError, KneserNeyConfig, QCFGConfig, SIVAEConfig
from syntax_models.training.recipe.builder import load_recipe
from syntax_models.training.tasks.registry import TASKS


@pytest.mark.parametrize(
    ("config", "name", "value", "wanted"),
    [
        (QCFGConfig, "hidden_size", 0, "a whole number of at least 1"),
        (QCFGConfig, "hidden_size", "wide", "a whole number of at least 1"),
        (QCFGConfig, "residual_blocks", -1, "a whole number of at least 0"),
        (QCFGConfig, "dropout", 1.5, "a number from 0 to 1"),
        (QCFGConfig, "parser", "cky", "pcfg or precedence or spans"),
        (SIVAEConfig, "kl_weight", math.inf, "a number of at least 0"),
        (SIVAEConfig, "free_bits", math.nan, "a number of at least 0"),
        (SIVAEConfig, "shortlist_size", 0, "a whole number of at least 1, or null"),
        (KneserNeyConfig, "order", 11, "a whole number from 1 to 10"),
    ],
)
def test_a_config_and_a_recipe_refuse_alike(config, name, value, wanted):
    complaint = f"{name} must be {wanted}, not {value!r}"
    with pytest.raises(InputError) as refusal:
        config(**{name: value})
    assert str(refusal.value) == complaint
    with pytest.raises(InputError) as refusal:
        load_recipe({"model": {"type": config.model_type, name: value}})
    assert str(refusal.value) == f"recipe: model.{complaint}"


def test_generate_and_a_recipe_refuse_alike():
    model = TASKS["kneser_ney"].model_class(KneserNeyConfig())
    complaint = "num_beams must be a whole number from 1 to 1,000, not 0"
    with pytest.raises(InputError, match=f"^{complaint}$"):
        model.resolve_generation(None, {"num_beams": 0})
    with pytest.raises(InputError, match=rf"^recipe: generation\.{complaint}$"):
        load_recipe({"model.type": "kneser_ney", "generation.num_beams": 0})


def test_a_config_takes_any_kind_of_number_in_range():
    given = {"bilstm": 1, "dropout": False, "hidden_size": np.int64(8), "copy": None}
    given |= {"max_source_length": math.inf, "max_target_length": 1e9, "syntax_penalty": 0}
    config = QCFGConfig(**given)
    assert all(getattr(config, name) is value for name, value in given.items())


def test_reading_recipes_imports_nothing_slow():
    code = (
        "import sys; sys.argv = ['syntax-models']\n"
        "from syntax_models.training.recipe.files import bundled_recipes, recipe_settings\n"
        "assert all(map(recipe_settings, bundled_recipes())); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    modules = set(done.stdout.split())
    assert "yaml" in modules and not modules & {"pydantic", "torch", "transformers", "numba"}
