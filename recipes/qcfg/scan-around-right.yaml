base: qcfg/compositional
description: SCAN's around right split.
data:
  name: scan-around-right
