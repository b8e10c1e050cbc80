base: baselines/styleptb-atp-copy-lstm
description: StylePTB verb emphasis, with a copying LSTM.
data:
  name: styleptb-vem
model:
  hidden_size: 256
tokenizer:
  emphasis_separator: ";"
batch_size: 16
