base: qcfg/compositional
description: SCAN's MCD1 split; needs --data-dir.
data:
  name: scan-mcd1
