base: baselines/pairs-lstm
description: Your own pairs, with a Transformer that copies if the data calls for it.
model:
  type: transformer_seq2seq
  hidden_size: 128
  dropout: 0.1
learning_rate: 0.001
betas: [0.9, 0.98]
warmup_steps: 100
