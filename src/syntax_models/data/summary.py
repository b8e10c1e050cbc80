"""What a pair file or a treebank was read as, and the figures that matter before training on it."""

from collections import Counter
from statistics import fmean
from typing import Any

from syntax_models.data.pairs import PairFile
from syntax_models.data.treebanks import Treebank
from syntax_models.data.units import PairUnits
from syntax_models.trees.linear import CLOSE, format_symbols, template_symbols, tree_symbols

PREVIEW_EXAMPLES = 5
TOP_TEMPLATES = 10


def summarize(read: PairFile, units: PairUnits) -> dict[str, Any]:
    """The result of `syntax-models inspect --json`."""
    pairs, table, targets = read.pairs, read.table, read.target_table
    sides = {
        "source": [units.source.split(pair.source) for pair in pairs],
        "target": [units.target.split(pair.target) for pair in pairs],
    }
    distinct = {(pair.source, pair.target) for pair in pairs}
    targets_of_source = Counter(source for source, _ in distinct)
    return {
        "examples": len(pairs),
        "preview": [[pair.source, pair.target] for pair in pairs[:PREVIEW_EXAMPLES]],
        "format": "aligned" if targets else table.format,
        "encoding": table.file.encoding,
        "separator": table.dialect.separator if table.dialect and not targets else None,
        "header": table.header is not None,
        "columns": [] if targets else table.columns,
        "source_column": read.source_column,
        "target_column": read.target_column,
        "target_file": str(targets.file.path) if targets else None,
        "lengths": {side: _spread([*map(len, texts)]) for side, texts in sides.items()},
        "vocabulary": {
            side: len({word for words in texts for word in words}) for side, texts in sides.items()
        },
        "duplicates": len(pairs) - len(distinct),
        "sources_with_several_targets": sum(count > 1 for count in targets_of_source.values()),
        "notes": table.file.notes + (targets.file.notes if targets else []),
    }


def _spread(lengths: list[int]) -> dict[str, float]:
    return {"min": min(lengths), "mean": round(fmean(lengths), 2), "max": max(lengths)}


def summarize_treebank(treebank: Treebank) -> dict[str, Any]:
    """The result of `syntax-models inspect --json` for trees. `preview` is [sentence, tree]."""
    words: Counter[str] = Counter()
    templates: Counter[str] = Counter()
    lengths: list[int] = []
    symbols: set[str] = set()
    preview: list[list[str]] = []
    for sentence in treebank:
        tree = tree_symbols(sentence.tree)
        symbols.update(tree)
        templates[format_symbols(template_symbols(tree))] += 1
        words.update(map(str.lower, sentence.words))
        lengths.append(len(sentence.words))
        if len(preview) < PREVIEW_EXAMPLES:
            preview.append([" ".join(sentence.words), sentence.tree])
    return {
        "examples": len(lengths),
        "preview": preview,
        "format": "trees",
        "encoding": ", ".join(sorted({file.encoding for file in treebank.files})),
        "files": len(treebank.files),
        "trees_without_words": treebank.wordless,
        "lengths": _spread(lengths),
        "vocabulary": len(words),
        "words_seen_once": sum(count == 1 for count in words.values()),
        "labels": sorted(symbol[1:] for symbol in symbols - {CLOSE}),
        "templates": len(templates),
        "top_templates": dict(templates.most_common(TOP_TEMPLATES)),
        "notes": [note for file in treebank.files for note in file.notes],
    }
