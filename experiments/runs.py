"""What the experiments share: runs and scores that are made once, and tables in Markdown."""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syntax_models import train
from syntax_models.pipelines.loading import load_model
from syntax_models.training.runs.resources import keep_freed_memory

SHIPPED = Path(__file__).parents[1] / "model_cards"
SEEDS = 1, 2, 3
Rows = Iterator[list[str]]


@dataclass(frozen=True)
class Study:
    data_dir: Path
    runs: Path

    def run(self, recipe: str, suffix: str = "", **settings: Any) -> Path:
        folder = self.runs / (Path(recipe).name + suffix)
        if not (folder / "results.json").is_file():
            data_dir = None if "data.train_file" in settings else self.data_dir
            train(recipe, folder, data_dir=data_dir, settings=settings)
        return folder

    def score(self, folder: Path, name: str, measure: Callable[[Any, Any], dict]) -> dict:
        path = self.runs / f"{folder.name}.{name}.json"
        if not path.is_file():
            path.write_text(json.dumps(measure(*load_model(folder)), indent=2))
        return json.loads(path.read_text())


def results_of(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def main(description: str, runs: Path, makers: Sequence[Callable[[Study], Rows]]) -> None:
    tables = {table.__name__: table for table in makers}
    options = argparse.ArgumentParser(description=description)
    options.add_argument("tables", nargs="*", help=f"any of: {', '.join(tables)}")
    options.add_argument("--data-dir", type=Path, required=True)
    options.add_argument("--runs", type=Path, default=runs)
    given = options.parse_args()
    if unknown := set(given.tables) - set(tables):
        options.error(f"no table is named {', '.join(unknown)}")
    keep_freed_memory()  # As the `train` command does.
    given.runs.mkdir(parents=True, exist_ok=True)
    for name in given.tables or tables:
        header, *rows = tables[name](Study(given.data_dir, given.runs))
        for row in header, ["---"] * len(header), *rows:
            print(f"| {' | '.join(row)} |")
        print(flush=True)
