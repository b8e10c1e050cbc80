base: baselines/styleptb-atp-transformer
description: StylePTB adjective emphasis, with a Transformer.
data:
  name: styleptb-aem
tokenizer:
  emphasis_separator: ";"
batch_size: 16
