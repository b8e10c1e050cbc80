base: qcfg/compositional
description: SCAN's jump split.
data:
  name: scan-jump
