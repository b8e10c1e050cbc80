base: qcfg/scan-simple-paper
description: SCAN's around right split with the paper's model and optimiser.
data:
  name: scan-around-right
