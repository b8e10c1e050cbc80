base: baselines/styleptb-atp-lstm
description: StylePTB verb emphasis, with an LSTM.
data:
  name: styleptb-vem
tokenizer:
  emphasis_separator: ";"
batch_size: 16
