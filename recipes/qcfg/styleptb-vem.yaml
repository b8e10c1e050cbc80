base: qcfg/styleptb-aem
description: StylePTB verb emphasis.
data:
  name: styleptb-vem
epochs: 10
