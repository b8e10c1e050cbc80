description: SIVAE-c with a latent that holds the sentence, to rebuild it and to interpolate.
base: sivae/conditional
model:
  embedding_size: 128
  hidden_size: 384
  encoder_size: 160
  latent_size: 96
  tree_hidden_size: 128
  tree_latent_size: 32
  prior_hidden_size: 256
  kl_weight: 0.1
  kl_warmup: 0.6
  free_bits: 0
  mixture_size: 64
  storage: float16
batch_size: 128
learning_rate: 0.004
warmup_steps: 100
epochs: 12
max_examples: 1000000
keep: last
