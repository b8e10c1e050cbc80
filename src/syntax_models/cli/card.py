"""`syntax-models card`: finished runs to a folder laid out as a Hub repository."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from syntax_models.models.common.cards import CARD
from syntax_models.training.card_folder import write_card_folder


def card(
    runs: Annotated[
        list[Path], Argument(help="Run folders that differ by their seeds, or a --seeds folder.")
    ],
    output_dir: Annotated[Path, Option(help="Gets README.md.")],
    weights: Annotated[
        bool, Option("--weights", help="Also copy the first run's model and tokenizer.")
    ] = False,
    examples: Annotated[bool, Option(help="Show three outputs, which may quote the data.")] = True,
) -> None:
    """Write one model card for finished runs, with every seed's results."""
    write_card_folder(runs, output_dir, weights, examples)
    print(output_dir / CARD)
