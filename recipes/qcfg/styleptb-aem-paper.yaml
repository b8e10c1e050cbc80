base: qcfg/styleptb-atp-paper
description: StylePTB adjective emphasis, with the paper's model and optimiser.
data:
  name: styleptb-aem
tokenizer:
  emphasis_separator: ";"
