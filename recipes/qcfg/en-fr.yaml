description: English to French.
base: qcfg/styleptb-atp
data:
  name: en-fr
model:
  dropout: 0.3
  copy: false
tokenizer:
  joint: false
  min_count: 2
generation:
  max_length: 20
batch_size: 16
learning_rate: 0.003
epochs: 9
