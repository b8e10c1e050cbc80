base: baselines/styleptb-atp-copy-lstm
description: StylePTB adjective emphasis, with a copying LSTM.
data:
  name: styleptb-aem
tokenizer:
  emphasis_separator: ";"
batch_size: 16
