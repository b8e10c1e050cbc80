"""A blind sheet on which people can rate paraphrases, and the key that says whose each one is."""

import csv
import random
from collections.abc import Mapping, Sequence
from typing import TextIO

from syntax_models.data.delimited import FORMULA
from syntax_models.data.paraphrases import ParaphraseRow

CRITERIA = ("relevance", "readability", "diversity")


def write_rating_sheet(
    sheet: TextIO,
    key: TextIO,
    rows: Sequence[ParaphraseRow],
    systems: Mapping[str, Sequence[str]],
    seed: int = 0,
) -> None:
    """Two CSV files. Refusals leave nothing to rate: they are in the key alone, with no item."""
    items = [
        (system, number, row.source, output)
        for system, outputs in systems.items()
        for number, (row, output) in enumerate(zip(rows, outputs, strict=True), 1)
    ]
    random.Random(seed).shuffle(items)
    for stream in sheet, key:
        stream.write("\ufeff")  # Excel reads UTF-8 only after this mark.
    to_sheet, to_key = csv.writer(sheet), csv.writer(key)
    to_sheet.writerow(["item", "source", "paraphrase", *CRITERIA])
    to_key.writerow(["item", "system", "example"])
    rated = [item for item in items if item[-1]]
    for item, (system, number, source, output) in enumerate(rated, 1):
        to_sheet.writerow([item, _text(source), _text(output), *[""] * len(CRITERIA)])
        to_key.writerow([item, _text(system), number])
    to_key.writerows(["", _text(system), n] for system, n, _, output in items if not output)


def _text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell
