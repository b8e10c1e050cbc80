base: baselines/styleptb-atp-copy-lstm
description: StylePTB adjective emphasis, with a copying LSTM.
data:
  name: styleptb-aem
model:
  dropout: 0.6
  label_smoothing: 0.2
tokenizer:
  emphasis_separator: ";"
batch_size: 16
