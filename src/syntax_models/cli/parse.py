"""`syntax-models parse`: one tree out for each sentence in."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from syntax_models.cli import options
from syntax_models.cli.rows import Rows
from syntax_models.data.english import tokenize
from syntax_models.data.english.parser import ParseFailure, Parser
from syntax_models.data.tables.writer import open_output
from syntax_models.data.treebanks import Treebank, is_treebank
from syntax_models.errors import InputError
from syntax_models.output import counter


def parse(
    texts: options.Texts = None,
    input_file: options.InputFile = None,
    output_file: Annotated[
        Path | None, Option("--output", help="Write the trees to this file.")
    ] = None,
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    tokenized: Annotated[
        bool, Option("--tokenized", help="The text is already split into tokens.")
    ] = False,
    parser_model: options.ParserModel = None,
) -> None:
    """Parse English sentences with BLLIP. A treebank as --input is parsed afresh."""
    sentences: Iterator[tuple[str, Sequence[str]]]
    alone = not texts and source_column is None
    if input_file is not None and alone and is_treebank(input_file, encoding=encoding):
        treebank = Treebank(input_file, encoding=encoding)
        inputs = [file.path for file in treebank.files]
        sentences = ((sentence.origin, sentence.words) for sentence in treebank)
    else:
        rows = Rows(texts, input_file, source_column, encoding)
        inputs, split = rows.paths, str.split if tokenized else tokenize
        sentences = ((row.origin, split(row.text(rows.column))) for row in rows)
    parsed = failed = 0
    with (
        Parser(parser_model) as parser,
        open_output(output_file, inputs) if output_file else nullcontext(sys.stdout) as stream,
        counter("Parsing") as advance,
    ):
        for origin, words in sentences:
            tree = ""
            try:
                if words:
                    tree = parser.parse(words)
                    parsed += 1
            except ParseFailure as failure:
                failed += 1
                warnings.warn(f"{origin}: left empty, since {failure}.", stacklevel=1)
            print(tree, file=stream, flush=True)
            advance(1)
    if not parsed:
        raise InputError("no sentence was parsed" if failed else "there are no sentences to parse")
    if failed:
        warnings.warn(f"{failed:,} of {parsed + failed:,} sentences have no tree.", stacklevel=1)
