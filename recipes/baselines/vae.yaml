description: A plain sentence VAE on Tatoeba or your own trees, at SIVAE's default size.
base: baselines/lstm-language-model
model:
  type: sentence_vae
  encoder_size: 48
  latent_size: 32
  free_bits: 0.25
