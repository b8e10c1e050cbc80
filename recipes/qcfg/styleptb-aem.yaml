base: qcfg/styleptb-atp
description: StylePTB adjective emphasis.
data:
  name: styleptb-aem
tokenizer:
  emphasis_separator: ";"
