description: SIVAE-i with no previous token as input.
base: sivae/independent
model:
  inputless: true
  free_bits: 0.385  # A floor for z_x at the 12.3 nats that the inputless VAE takes unasked.
