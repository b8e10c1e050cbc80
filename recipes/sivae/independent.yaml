description: SIVAE-i on Tatoeba or your own trees, in minutes on one core.
base: sivae/conditional
model:
  prior: independent
