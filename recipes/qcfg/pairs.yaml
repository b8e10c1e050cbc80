description: Your own pairs. The kind of data picks a group of settings.
data:
  kind: auto  # Lays qcfg/pairs-closed or -open over this file.
  hold_out_new_words: true
model:
  type: qcfg
  hidden_size: 128
  residual_blocks: 1
  parser_hidden_size: 64
  nonterminals: 6
  preterminals: 6
  bilstm: true
  path_scores: true
  word_shortcut: auto
  scaled_scores: auto
  dropout: 0.2
  copy: auto
  induced_rules: auto
  pretrained_encoder: auto
  max_source_length: auto
  max_target_length: auto
tokenizer:
  source_units: auto
  target_units: auto
  joint: auto
  min_count: auto
generation:
  num_samples: 300
  rank_by: consensus
  max_length: auto
batch_size: 16
learning_rate: 0.002
betas: [0.75, 0.999]
max_grad_norm: 3
schedule: decay_second_half
epochs: 100
max_examples: 24000
keep: auto
patience: auto
