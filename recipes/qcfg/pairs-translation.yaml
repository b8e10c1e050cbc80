base: qcfg/pairs
description: Your own pairs, in open text whose targets have words of their own.
data:
  kind: translation
model:
  hidden_size: 128
  nonterminals: 8
  preterminals: 8
  rule_constraint: children
  bilstm: true
generation:
  num_samples: 1000
