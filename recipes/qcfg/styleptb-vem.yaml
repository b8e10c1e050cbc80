base: qcfg/styleptb-atp
description: StylePTB verb emphasis.
data:
  name: styleptb-vem
tokenizer:
  emphasis_separator: ";"
