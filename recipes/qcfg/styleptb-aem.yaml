base: qcfg/styleptb-atp
description: StylePTB adjective emphasis.
data:
  name: styleptb-aem
model:  # So few pairs overfit with these.
  word_shortcut: false
  scaled_scores: false
tokenizer:
  emphasis_separator: ";"
epochs: 8
