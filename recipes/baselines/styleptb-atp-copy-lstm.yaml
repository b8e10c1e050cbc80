base: baselines/styleptb-atp-lstm
description: StylePTB active to passive, with a copying LSTM.
model:
  copy: true
