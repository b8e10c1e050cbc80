base: baselines/styleptb-atp-lstm
description: StylePTB active to passive, with a Transformer.
model:
  type: transformer_seq2seq
  dropout: 0.3
learning_rate: 0.001
betas: [0.9, 0.98]
warmup_steps: 100
epochs: 20
