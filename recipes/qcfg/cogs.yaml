description: COGS, sentences to variable-free logical forms.
base: qcfg/styleptb-atp
data:
  name: cogs
model:
  hidden_size: 64
  dropout: 0.1
tokenizer:
  min_count: 1
generation:
  num_samples: 30
  max_length: 200
batch_size: 16
learning_rate: 0.004
epochs: 2
