"""What a card says of the sequence-to-sequence baselines."""

from dataclasses import replace

from syntax_models.training.card_texts import QCFG

LSTM = replace(
    QCFG,
    title="LSTM sequence-to-sequence baseline",
    summary="A BiLSTM encoder and an LSTM decoder with attention. It has no explicit syntax.",
    limits=(QCFG.limits[0], "Decoding is a beam search, so it can miss the best output."),
)
TRANSFORMER = replace(
    LSTM,
    title="Transformer baseline",
    summary="A small Transformer, trained from scratch. It has no explicit syntax.",
)
