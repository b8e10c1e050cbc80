"""Whether an English paraphrase keeps its source's content words and its negation."""

from collections.abc import Sequence

from syntax_models.trees.penn import leaves

NEGATIONS = frozenset({"not", "n't", "no", "never", "nobody", "nothing", "none", "neither", "nor"})
_CONTENT_TAGS = ("NN", "VB", "JJ", "RB", "CD")
_BE = {"be", "am", "is", "are", "was", "were", "been", "being", "'m", "'re", "'s", "ai"}
_DO = {"do", "does", "did", "done", "doing"}
_HAVE = {"have", "has", "had", "having", "'ve", "'d"}
_AUXILIARIES = _BE | _DO | _HAVE


def content_words(tree: str) -> list[str]:
    """Nouns, verbs other than be, do and have, adjectives, adverbs and numbers."""
    return [
        word
        for tag, word in leaves(tree)
        if tag.startswith(_CONTENT_TAGS)
        and not (tag.startswith("VB") and word.lower() in _AUXILIARIES)
    ]


def count_kept(wanted: Sequence[str], words: Sequence[str]) -> int:
    """How many of `wanted` share a Porter stem with one of `words`, in any case."""
    from nltk.stem import PorterStemmer  # nltk is slow to import.

    stem = PorterStemmer().stem
    stems = set(map(stem, words))
    return sum(stem(word) in stems for word in wanted)


def keeps_negation(source: Sequence[str], output: Sequence[str]) -> bool:
    """Whether both have the same number of negative words."""
    before, after = (sum(word.lower() in NEGATIONS for word in side) for side in (source, output))
    return before == after
