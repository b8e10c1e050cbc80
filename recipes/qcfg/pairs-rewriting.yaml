base: qcfg/pairs
description: Your own pairs, in open text whose targets reuse their sources' words.
data:
  kind: rewriting
batch_size: 8
