base: qcfg/compositional
description: SCAN's length split.
data:
  name: scan-length
