base: qcfg/pairs
description: Your own pairs, in a small closed language such as SCAN.
data:
  kind: closed
model:
  acyclic_states: true
  path_scores: true
  tree_samples: 4
generation:
  num_samples: 10
