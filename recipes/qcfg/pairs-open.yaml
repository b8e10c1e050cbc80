base: qcfg/pairs
description: Your own pairs of real text, by the grammar that sums over source trees.
data:
  kind: open
model:
  parser: spans
  hidden_size: auto
  experts: auto
  recombination: auto
  context: auto
  long_history: auto
  reverse_expert: auto
  tally: auto
  dropout: 0.25
  copy: true
  word_shortcut: false  # These two are the paper's grammar's.
  scaled_scores: false
tokenizer:
  joint: false
generation:
  num_samples: 128
  num_beams: 8
  rank_by: total
group_by_length: true
batch_size: auto
learning_rate: 0.005
betas: [0.9, 0.98]
epochs: null
max_examples: auto
validate_every: auto
keep: last
