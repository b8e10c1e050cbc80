"""Rows for judging a paraphraser: a source, a template to aim for, and a person's paraphrase."""

from dataclasses import dataclass

from syntax_models.data.english import detokenize
from syntax_models.data.tables.columns import read_named_columns
from syntax_models.data.text import FilePath
from syntax_models.data.treebanks import Sentence
from syntax_models.errors import InputError
from syntax_models.trees.linear import format_symbols, parse_syntax, template_symbols

COLUMNS = ("source", "reference", "template")


@dataclass(frozen=True)
class ParaphraseRow:
    """`source` and `reference` are running text, whether or not the file had them tokenised."""

    source: str
    reference: str
    template: str
    source_tree: str | None = None
    origin: str = ""


def read_paraphrases(path: FilePath, *, encoding: str | None = None) -> list[ParaphraseRow]:
    """The rows of a table with `source`, `reference`, `template` and perhaps `source_tree`."""
    return [_row(*row) for row in read_named_columns(path, COLUMNS, ["source_tree"], encoding)]


def _row(origin: str, cells: dict[str, str]) -> ParaphraseRow:
    try:
        template = format_symbols(template_symbols(parse_syntax(cells["template"])))
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    tree = Sentence.from_tree(cells["source_tree"], origin).tree if "source_tree" in cells else None
    source, reference = (detokenize(cells[name].split()) for name in ("source", "reference"))
    return ParaphraseRow(source, reference, template, tree, origin)
