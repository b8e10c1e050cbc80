"""The tokenizer of the sequence-to-sequence baselines."""

from syntax_models.models.common.tokenization_pairs import PairTokenizer


class Seq2SeqTokenizer(PairTokenizer):
    """Reads the same sources as a grammar's tokenizer, and keeps only the words of a tree."""

    uses_trees = False
