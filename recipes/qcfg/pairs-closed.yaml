base: qcfg/compositional
description: Your own pairs, in a small closed language such as SCAN.
data:
  kind: closed
