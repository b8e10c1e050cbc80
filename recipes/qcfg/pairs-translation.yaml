base: qcfg/pairs
description: Your own pairs, in open text whose targets have words of their own.
data:
  kind: translation
model:
  dropout: 0.3
learning_rate: 0.003
max_examples: 54000
