base: baselines/styleptb-atp-lstm
description: StylePTB adjective emphasis, with an LSTM.
data:
  name: styleptb-aem
tokenizer:
  emphasis_separator: ";"
batch_size: 16
