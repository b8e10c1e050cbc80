description: SCAN's simple split, in a few minutes on two cores.
data:
  name: scan-simple
model:
  type: qcfg
  hidden_size: 64
  residual_blocks: 1
  parser_hidden_size: 64
  acyclic_states: true
  path_scores: true
  tree_samples: 4
generation:
  num_samples: 10
batch_size: 16
learning_rate: 0.002
betas: [0.75, 0.999]
max_grad_norm: 3
schedule: decay_second_half
max_examples: 24000
validate_every: 250
