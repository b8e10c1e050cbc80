base: qcfg/scan-simple-paper
description: SCAN's jump split with the paper's model and optimiser.
data:
  name: scan-jump
  double_single_words: true
