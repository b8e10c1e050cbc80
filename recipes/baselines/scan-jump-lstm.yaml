base: baselines/scan-simple-lstm
description: SCAN's jump split, with an LSTM.
data:
  name: scan-jump
