"""Parses the text that model_cards/sivae-t5-paraphrase learns from. Needs the BLLIP parser.

python -m experiments.paraphraser_data --data-dir DATA --output-dir FOLDER

It writes train.trees, validation.trees and pairs.tsv, and for the second round second.trees and
second.tsv. Trees are cached, so it can be run again.
"""

import argparse
import csv
import gzip
import hashlib
import random
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from syntax_models.data.english import capitalize, detokenize, tokenize
from syntax_models.data.english.parser import Parser
from syntax_models.data.english.syntaxes import REWORDED
from syntax_models.data.treebanks import Sentence, load_treebank
from syntax_models.trees.linear import template_of

LONGER_SENTENCES, VALIDATION_SENTENCES = 12_000, 600
LONGEST = 36
# Of the pairs whose two sides have one template, this share is kept.
SAME_TEMPLATE = 0.25
FILES = Path(__file__).parent / "paraphrases"
# Only pairs teach rare templates, and they are few, so the first round repeats them.
REPEATS = 3
# Beside the corrections, the second round sees so many of the first's trees, so as not to forget.
SECOND_TREES = 14_000
_ASKS = re.compile(
    r"(what|when|where|why|who|which|whose|how|am|is|are|was|were|does|did|has|can|could|will|would"
    r"|should|may|(do|have) (i|you|we|they|my))\b"
)


def lines(path: Path) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def requests(data_dir: Path, split: str) -> list[str]:
    return [line.split("\t")[0] for line in lines(data_dir / f"clinc150/{split}.tsv.gz")]


def wiki_pairs(data_dir: Path, part: str) -> list[tuple[str, str, bool]]:
    """PAWS's pairs in `train`, `validation` or `test`, and whether each is a paraphrase.

    Sentences that share a pair, however distantly, or share most of their words, are in one part.
    """
    rows = [line.split("\t")[1:] for line in lines(data_dir / "paws_wiki/dev.tsv.gz")[1:]]
    leaders: dict[str, str] = {}

    def leader(key: str) -> str:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    def names(sentence: str) -> str:
        own = sorted(
            {word.lower() for word in sentence.split()[1:] if word[0].isupper() or word.isdigit()}
        )
        return " ".join(own) if len(own) > 1 else sentence

    for first, second, _ in rows:
        *others, least = sorted(
            {leader(k) for s in (first, second) for k in (s, names(s))}, reverse=True
        )
        leaders.update(dict.fromkeys(others, least))
    parts = ["test", "validation", *["train"] * 8]
    return [
        (detokenize(first.split()), detokenize(second.split()), label == "1")
        for first, second, label in rows
        if parts[zlib.crc32(leader(first).encode()) % len(parts)] == part
    ]


def wiki_sentences(data_dir: Path, part: str) -> list[str]:
    """Single sentences. Only a paraphrase's are taken, since many of the others are garbled."""
    found = (side for *sides, same in wiki_pairs(data_dir, part) if same for side in sides)
    return [each for each in dict.fromkeys(found) if not re.search(r"\w\w\w\. [A-Z]", each)]


def _parsed(parser: Parser, texts: Iterable[str]) -> dict[str, str]:
    words = {text: tuple(capitalize(tokenize(text))) for text in texts}
    trees = parser.parse_all(own for own in words.values() if 1 < len(own) <= LONGEST)
    return {text: tree for text, own in words.items() if (tree := trees.get(own))}


def _sentences(data_dir: Path, split: str) -> Iterator[str]:
    # The parser needs a final mark to see a question.
    yield from (text + ("?" if _ASKS.match(text) else ".") for text in requests(data_dir, split))
    yield from wiki_sentences(data_dir, split)


def key_of(sentence: str) -> str:
    """Stands for a sentence of a data set in a file of ours."""
    return hashlib.sha256(sentence.encode()).hexdigest()[:10]


def read_file(name: str) -> list[list[str]]:
    with (FILES / name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def _write_trees(path: Path, trees: Iterable[str]) -> None:
    path.write_text("\n".join(trees) + "\n", encoding="utf-8")


def _write_pairs(path: Path, rows: Iterable[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows([["source", "target", "syntax", "label"], *rows])


def write_rounds(folder: Path, trees: list[str], pairs: list[list[str]]) -> None:
    """`pairs` are those of two trees."""
    texts = {tree: detokenize(Sentence.from_tree(tree).words) for tree in trees}
    sources, draw = {key_of(text): text for text in texts.values()}, random.Random(0)
    written = [[sources[key], made, name, ""] for key, name, made in read_file("written.tsv")]
    _write_pairs(folder / "pairs.tsv", written + pairs * REPEATS)
    corrected = [[sources[k], made, *marks] for k, *marks, made in read_file("corrected.tsv")]
    read = {source for source, *_ in corrected}
    composed = [[text, made, *marks] for text, *marks, made in read_file("composed.tsv")]
    others = [row for row in written if row[2] == REWORDED or row[0] not in read]
    _write_pairs(folder / "second.tsv", corrected + composed + others + pairs)
    unread = [tree for tree, text in texts.items() if text not in read]
    _write_trees(folder / "second.trees", draw.sample(unread, SECOND_TREES))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data-dir", type=Path, required=True)
    options.add_argument("--output-dir", type=Path, required=True)
    given, draw = options.parse_args(), random.Random(0)
    data_dir, folder = given.data_dir, given.output_dir
    folder.mkdir(parents=True, exist_ok=True)
    longer = draw.sample(lines(data_dir / "tatoeba/longer_sentences.txt.gz"), LONGER_SENTENCES)
    pairs = [line.split("\t")[:2] for line in lines(data_dir / "tatoeba/pairs.tsv.gz")]
    with Parser() as parser:
        held = draw.sample(list(_sentences(data_dir, "validation")), VALIDATION_SENTENCES)
        for split, texts in (
            ("validation", held),
            ("train", [*_sentences(data_dir, "train"), *longer]),
        ):
            trees = [each.tree for each in load_treebank("tatoeba", split, data_dir)]
            trees = trees if split == "train" else trees[: VALIDATION_SENTENCES // 2]
            trees += _parsed(parser, texts).values()
            _write_trees(folder / f"{split}.trees", trees)
        found = _parsed(parser, (side for pair in pairs for side in pair))
    rows = []
    for sides in ([found[side] for side in pair] for pair in pairs if set(pair) <= found.keys()):
        if template_of(sides[0]) != template_of(sides[1]):
            rows += [[*sides, "", ""], [*sides[::-1], "", ""]]
        elif draw.random() < SAME_TEMPLATE:
            rows.append([*sides, "", ""])
    write_rounds(folder, trees, rows)


if __name__ == "__main__":
    main()
