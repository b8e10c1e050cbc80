description: English to French, with the paper's optimiser and its variant with a BiLSTM.
base: qcfg/styleptb-atp-paper
data:
  name: en-fr
model:
  nonterminals: 14
  preterminals: 14
  rule_constraint: children
  copy: false
tokenizer:
  joint: false
  min_count: 2
generation:
  max_length: 10
batch_size: 32
