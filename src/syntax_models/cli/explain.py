"""`align` and `rules`: the commands that give a grammar's reasons."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.errors import InputError
from syntax_models.output import aligned, progress_bar, to_json
from syntax_models.trees.spans import visible


def align(
    model: options.Model,
    source: Annotated[str, Argument(help="A source sentence or its tree, in quotes.")],
    target: Annotated[
        str | None, Argument(help="Its target; by default the model's best output.")
    ] = None,
    svg: Annotated[Path | None, Option(help="Also draw it in this file.")] = None,
    as_json: options.Json = False,
    emphasis: options.Emphasis = None,
    tree: Annotated[
        str | None, Option(help="The source's own tree, in Penn-style brackets.")
    ] = None,
    features: options.Features = None,
    num_samples: options.NumSamples = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Show the source tree, the target tree and the links between them."""
    from syntax_models.pipelines.transduction import TransductionPipeline

    network, tokenizer = load_model(model, revision, device)
    pipeline = TransductionPipeline(network, tokenizer, device=network.device)
    generation = generation_settings(num_samples=num_samples, max_length=max_length, seed=seed)
    given = {"source": source, "emphasis": emphasis, "tree": tree, "features": features or None}
    alignment = pipeline.align(given, target, **generation)
    if svg is not None:
        svg.write_text(alignment.to_svg(), encoding="utf-8")
    print(to_json(alignment.to_dict()) if as_json else alignment)


def rules(
    model: options.Model,
    data: Annotated[
        Path | None, Option(help="Count them on these pairs, or on a split such as scan-jump/test.")
    ] = None,
    data_dir: options.DataDir = None,
    top: Annotated[int, Option(min=1, help="How many of each kind to print.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print all as one JSON object.")] = False,
    encoding: options.Encoding = None,
    source_column: options.SourceColumn = None,
    target_column: options.TargetColumn = None,
    target_file: options.TargetFile = None,
    num_samples: options.NumSamples = None,
    revision: options.Revision = None,
    device: options.Device = "cpu",
) -> None:
    """Print a QCFG's rules and word translations; with --data, those behind its errors too."""
    from syntax_models.evaluation.reports import read_pair_data
    from syntax_models.evaluation.rules import count_rules, list_rules

    network, tokenizer = load_model(model, revision, device)
    columns = source_column, target_column, target_file, encoding
    if data is None:
        if any(flag is not None for flag in (data_dir, *columns, num_samples)):
            raise InputError("the flags for reading and decoding pairs need --data")
        listed = list_rules(network, tokenizer)
        print(to_json(listed) if as_json else "\n".join(_listing(listed, top)))
        return
    layout = getattr(tokenizer, "source_format", None)
    read = read_pair_data(data, data_dir, *columns, layout.feature_columns if layout else ())
    generation = generation_settings(num_samples=num_samples)
    with progress_bar("Deriving") as progress:
        report = count_rules(network, tokenizer, read.pairs, progress, **generation)
    if as_json:
        print(to_json(report))
        return
    print(
        f"{report['examples']:,} examples, of which {report['wrong']:,} are wrong "
        f"and {report['without_output']:,} have no output"
    )
    suspects = [
        row for row in report["rules"] + report["words"] if 2 * row["wrong"] > row["examples"]
    ]
    sections = {
        "Rules": report["rules"],
        "Word translations": report["words"],
        "Mostly in wrong outputs": sorted(suspects, key=lambda row: -row["wrong"]),
    }
    for title, rows in sections.items():
        table = [["examples", "  wrong", "rule", "as in"]]
        for row in rows[:top]:
            rule, example = visible(f"{row['source']} → {row['target']}"), visible(row["example"])
            table.append([f"{row['examples']:,}", f"{row['wrong']:,}", rule, example])
        if rows:
            print(f"\n{title} ({min(top, len(rows))} of {len(rows):,})")
            print(*aligned(table, flush_left=[2, 3]), sep="\n")


def _listing(table: dict[str, Any], top: int) -> Iterator[str]:
    for title, rows in ("Word translations", table["words"]), ("Rules", table["rules"]):
        yield f"{title} ({min(top, len(rows))} of {len(rows):,})"
        for row in rows[:top]:
            yield visible(f"{row['probability']:>8.3f}  {row['source']} → {row['target']}")
    if not table["rules"]:
        yield "This model has no record of its rules. --data counts those that it uses on a file."
