description: SIVAE-c on Tatoeba or your own trees, in minutes on one core.
base: baselines/vae
model:
  type: sivae
  prior: conditional
  tree_embedding_size: 32
  tree_hidden_size: 96
  tree_latent_size: 16
  prior_hidden_size: 64
