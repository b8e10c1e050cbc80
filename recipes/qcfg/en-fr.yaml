description: English to French.
base: qcfg/styleptb-atp
data:
  name: en-fr
model:
  rule_constraint: children
  unary_rules: true
  copy: false
tokenizer:
  joint: false
  min_count: 2
generation:
  max_length: 20
batch_size: 16
epochs: 8
