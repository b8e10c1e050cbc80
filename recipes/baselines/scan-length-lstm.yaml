base: baselines/scan-simple-lstm
description: SCAN's length split, with an LSTM.
data:
  name: scan-length
