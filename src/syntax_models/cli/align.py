"""`syntax-models align`: the trees behind a pair, and their links."""

from pathlib import Path
from typing import Annotated

import typer

from syntax_models.cli.model_options import MaxLength, Model, NumSamples, Seed, generation_settings
from syntax_models.cli.options import Emphasis
from syntax_models.cli.output import to_json
from syntax_models.pipelines.loading import load_model
from syntax_models.pipelines.transduction import TransductionPipeline


def align(
    model: Model,
    source: Annotated[str, typer.Argument(help="A source sentence or its tree, in quotes.")],
    target: Annotated[
        str | None, typer.Argument(help="Its target; by default the model's best output.")
    ] = None,
    svg: Annotated[Path | None, typer.Option("--svg", help="Also draw it in this file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    emphasis: Emphasis = None,
    tree: Annotated[
        str | None, typer.Option("--tree", help="The source's own tree, in Penn-style brackets.")
    ] = None,
    num_samples: NumSamples = None,
    max_length: MaxLength = None,
    seed: Seed = None,
) -> None:
    """Show the source tree, the target tree and the links between them."""
    network, tokenizer = load_model(model)
    pipeline = TransductionPipeline(network, tokenizer, device=network.device)
    generation = generation_settings(num_samples=num_samples, max_length=max_length, seed=seed)
    given = {"source": source, "emphasis": emphasis, "tree": tree}
    alignment = pipeline.align(given, target, **generation)
    if svg is not None:
        svg.write_text(alignment.to_svg(), encoding="utf-8")
    print(to_json(alignment.to_dict()) if as_json else alignment)
