description: StylePTB active to passive, with the paper's model and optimiser.
data:
  name: styleptb-atp
  max_source_length: 20
  max_target_length: 20
  too_long: skip
model:
  type: qcfg
  hidden_size: 512
  nonterminals: 8
  preterminals: 8
  bilstm: true
  copy: true
tokenizer:
  joint: true
  min_count: 3
generation:
  num_samples: 1000
  max_length: 30
batch_size: 4
learning_rate: 0.0005
betas: [0.75, 0.999]
weight_decay: 0.00001
max_grad_norm: 3
epochs: 15
patience: 4
