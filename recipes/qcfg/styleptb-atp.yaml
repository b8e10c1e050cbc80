description: StylePTB active to passive.
data:
  name: styleptb-atp
model:
  type: qcfg
  hidden_size: 128
  residual_blocks: 1
  parser_hidden_size: 64
  nonterminals: 6
  preterminals: 6
  bilstm: true
  copy: true
  path_scores: true
  word_shortcut: true
  scaled_scores: true
  dropout: 0.2
tokenizer:
  joint: true
  min_count: 3
generation:
  num_samples: 1000
  rank_by: consensus
  max_length: 40
batch_size: 8
learning_rate: 0.002
betas: [0.75, 0.999]
max_grad_norm: 3
schedule: decay_second_half
epochs: 5
