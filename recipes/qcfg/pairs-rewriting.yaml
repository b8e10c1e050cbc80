base: qcfg/pairs
description: Your own pairs, in open text whose targets reuse their sources' words.
data:
  kind: rewriting
model:
  hidden_size: 128
  nonterminals: 8
  preterminals: 8
  bilstm: true
generation:
  num_samples: 1000
