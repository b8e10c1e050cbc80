base: qcfg/compositional
description: Your own pairs, in a small closed language such as SCAN.
data:
  kind: closed
model:  # These undo qcfg/pairs.
  bilstm: false
  path_scores: false
  word_shortcut: false
  scaled_scores: false
  dropout: 0
