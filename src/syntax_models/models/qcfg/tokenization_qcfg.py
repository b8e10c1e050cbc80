"""The Neural QCFG's tokenizer."""

from syntax_models.models.common.tokenization_pairs import PairTokenizer


class QCFGTokenizer(PairTokenizer):
    """Whole words with no start or end token: each id is one leaf of a tree."""
