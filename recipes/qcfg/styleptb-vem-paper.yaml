base: qcfg/styleptb-atp-paper
description: StylePTB verb emphasis, with the paper's model and optimiser.
data:
  name: styleptb-vem
tokenizer:
  emphasis_separator: ";"
