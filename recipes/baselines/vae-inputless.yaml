description: The plain VAE with no previous token as input.
base: baselines/vae
model:
  inputless: true
