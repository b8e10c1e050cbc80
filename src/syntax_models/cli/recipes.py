"""`syntax-models recipes`: the bundled recipes."""

from typing import Annotated

from typer import Argument

from syntax_models.data.text import read_lines
from syntax_models.training.recipe_files import bundled_recipes, find_recipe, recipe_settings


def recipes(
    name: Annotated[str | None, Argument(help="Print this recipe, to read or to copy.")] = None,
) -> None:
    """List the bundled recipes, or print one."""
    if name is not None:
        for _, line in read_lines(find_recipe(name)):
            print(line)
        return
    names = list(bundled_recipes())
    width = max(map(len, names), default=0)
    for recipe in names:
        description = recipe_settings(recipe).get("description")
        words = str(description.value).split() if description else []
        print(f"{recipe:<{width}}  {' '.join(words)}".rstrip())
