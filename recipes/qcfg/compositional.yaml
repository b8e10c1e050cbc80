description: A small closed language, such as commands or formulas, learnt by composition.
model:
  type: qcfg
  rule_constraint: compositional
  encoder: nearest_words
  parser: precedence
  syntax_penalty: 0.005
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
short_first: 0.4
max_examples: 10000
epochs: null
patience: null
keep: last
validate_every: 625
# A wrong grammar cannot fit the held-out training pairs, so those alone choose among attempts.
attempts: 10
good_enough: 1.005
