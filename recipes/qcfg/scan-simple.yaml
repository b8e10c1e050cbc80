base: qcfg/compositional
description: SCAN's simple split.
data:
  name: scan-simple
