description: COGS, sentences to variable-free logical forms.
base: qcfg/styleptb-atp
data:
  name: cogs
  max_validation_examples: 500
model:
  hidden_size: 64
  dropout: 0.1
tokenizer:
  min_count: 1
generation:
  num_samples: 100
  max_length: 200
  rank_by: total
epochs: 2
validate_every: 1000
