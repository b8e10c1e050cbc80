base: qcfg/scan-simple-paper
description: SCAN's length split with the paper's model and optimiser.
data:
  name: scan-length
