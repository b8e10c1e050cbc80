description: A small, closed language, such as commands or formulas; generalises by composition
model:
  type: qcfg
  parser: precedence
  encoder: nearest_words
  rule_constraint: compositional
  borrow_syntax: true
  lexicon_prior: true
  hidden_size: 32
  nonterminals: 8
  preterminals: 3
  tree_samples: 8
generation:
  num_samples: 20
  max_length: 200
  rank_by: total
batch_size: 16
learning_rate: 0.01
betas: [0.8, 0.99]
max_grad_norm: 3
schedule: decay_second_half
max_examples: 8000
validate_every: 100
