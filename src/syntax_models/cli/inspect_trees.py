"""`syntax-models inspect` on a treebank."""

from pathlib import Path

from syntax_models.cli.output import to_json
from syntax_models.data.treebank_summary import summarize_treebank
from syntax_models.data.treebanks import Treebank


def describe_treebank(path: Path, as_json: bool) -> str:
    summary = summarize_treebank(Treebank(path))
    if as_json:
        return to_json(summary)
    examples, files, lengths = summary["examples"], summary["files"], summary["lengths"]
    facts = {
        "examples": f"{examples:,}",
        "format": f"trees, {summary['encoding']}" + (f", {files:,} files" if files > 1 else ""),
        "passed over": f"{summary['trees_without_words']:,} trees with no words",
        "sentences": f"{lengths['min']} to {lengths['max']} words, mean {lengths['mean']}",
        "vocabulary": f"{summary['vocabulary']:,} distinct words in lower case; "
        f"{summary['words_seen_once']:,} seen once",
        "labels": " ".join(summary["labels"]),
        "templates": f"{summary['templates']:,} distinct",
    }
    lines = [f"{name:<13}{value}" for name, value in facts.items()]
    lines += [f"{n / examples:>11.1%}  {name}" for name, n in summary["top_templates"].items()]
    return "\n".join([*lines, "", *(tree for _, tree in summary["preview"])])
