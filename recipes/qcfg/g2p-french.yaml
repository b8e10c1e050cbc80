description: French words to their phones.
base: qcfg/pairs
data:
  name: g2p-french
