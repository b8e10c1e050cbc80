"""ROUGE-L (Lin, 2004), with the conventions of the COCO caption scorer."""

from collections.abc import Sequence

RECALL_WEIGHT = 1.2


def sentence_rouge_l(prediction: str, references: Sequence[str]) -> float:
    """From 0 to 100: the F-measure of the best precision and the best recall over references."""
    words, precision, recall = prediction.split(), 0.0, 0.0
    for reference in map(str.split, references):
        if shared := longest_common_subsequence(words, reference):
            precision = max(precision, shared / len(words))
            recall = max(recall, shared / len(reference))
    weight = RECALL_WEIGHT**2
    return 100 * ((1 + weight) * precision * recall / (recall + weight * precision or 1.0))


def longest_common_subsequence(first: Sequence[str], second: Sequence[str]) -> int:
    """Its length, with a row of the usual table held in the bits of one integer."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = everything = (1 << len(first)) - 1
    for word in second:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & everything
    return len(first) - row.bit_count()
