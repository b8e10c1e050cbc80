base: baselines/styleptb-atp-transformer
description: StylePTB verb emphasis, with a Transformer.
data:
  name: styleptb-vem
tokenizer:
  emphasis_separator: ";"
batch_size: 16
