description: SIVAE-c with a latent that holds the sentence, to rebuild it and to interpolate.
base: sivae/conditional
model:
  embedding_size: 128
  hidden_size: 384
  shared_embeddings: true
  encoder_size: 192
  latent_size: 96
  tree_encoder_size: 48
  tree_hidden_size: 128
  tree_latent_size: 32
  prior_hidden_size: 512
  kl_weight: 0.5
  kl_warmup: 0.5
  free_bits: 0
  least_noise: 0.1
  storage: float16
generation:
  num_beams: 4
  sample_temperature: 0.5
  avoid_unknown: true
batch_size: 128
learning_rate: 0.004
warmup_steps: 100
epochs: 13
max_examples: 1250000
keep: last
