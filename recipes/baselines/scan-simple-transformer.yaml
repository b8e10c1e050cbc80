base: baselines/scan-simple-lstm
description: SCAN's simple split, with a Transformer.
model:
  type: transformer_seq2seq
  hidden_size: 64
  dropout: 0
learning_rate: 0.002
betas: [0.9, 0.98]
warmup_steps: 100
