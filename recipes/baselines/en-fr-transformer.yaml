base: baselines/en-fr-lstm
description: English to French, with a Transformer.
model:
  type: transformer_seq2seq
  hidden_size: 128
  dropout: 0.3
learning_rate: 0.001
betas: [0.9, 0.98]
warmup_steps: 100
