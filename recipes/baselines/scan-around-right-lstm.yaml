base: baselines/scan-simple-lstm
description: SCAN's around-right split, with an LSTM.
data:
  name: scan-around-right
