base: qcfg/compositional
description: SCAN's MCD2 split; needs --data-dir.
data:
  name: scan-mcd2
