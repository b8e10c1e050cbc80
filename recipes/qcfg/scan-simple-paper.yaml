description: SCAN's simple split with the paper's model and optimiser.
data:
  name: scan-simple
model:
  type: qcfg
generation:
  num_samples: 10
batch_size: 4
learning_rate: 0.0005
betas: [0.75, 0.999]
weight_decay: 0.00001
max_grad_norm: 3
epochs: 15
patience: 4
