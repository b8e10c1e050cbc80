"""What a treebank was read as, and the figures that matter before training on it."""

from collections import Counter
from typing import Any

from syntax_models.data.summary import PREVIEW_EXAMPLES
from syntax_models.data.treebanks import Treebank
from syntax_models.trees.linear import CLOSE, format_symbols, template_symbols, tree_symbols

TOP_TEMPLATES = 10


def summarize_treebank(treebank: Treebank) -> dict[str, Any]:
    """The result of `syntax-models inspect --json` for trees. `preview` is [sentence, tree]."""
    words: Counter[str] = Counter()
    templates: Counter[str] = Counter()
    lengths: Counter[int] = Counter()
    symbols: set[str] = set()
    preview: list[list[str]] = []
    for sentence in treebank:
        tree = tree_symbols(sentence.tree)
        symbols.update(tree)
        templates[format_symbols(template_symbols(tree))] += 1
        words.update(map(str.lower, sentence.words))
        lengths[len(sentence.words)] += 1
        if len(preview) < PREVIEW_EXAMPLES:
            preview.append([" ".join(sentence.words), sentence.tree])
    examples = lengths.total()
    return {
        "examples": examples,
        "preview": preview,
        "format": "trees",
        "encoding": ", ".join(sorted({file.encoding for file in treebank.files})),
        "files": len(treebank.files),
        "trees_without_words": treebank.wordless,
        "lengths": {
            "min": min(lengths),
            "mean": round(words.total() / examples, 2),
            "max": max(lengths),
        },
        "vocabulary": len(words),
        "words_seen_once": sum(count == 1 for count in words.values()),
        "labels": sorted(symbol[1:] for symbol in symbols - {CLOSE}),
        "templates": len(templates),
        "top_templates": dict(templates.most_common(TOP_TEMPLATES)),
        "notes": [note for file in treebank.files for note in file.notes],
    }
