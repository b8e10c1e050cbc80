"""The Neural QCFG's tokenizer."""

from syntax_models.models.common.tokenization import WordTokenizer


class QCFGTokenizer(WordTokenizer):
    """Whole words with no start or end token: each id is one leaf of a tree."""
