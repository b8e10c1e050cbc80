description: SIVAE-i with the paper's sizes and optimiser, on Tatoeba or your own trees.
base: sivae/conditional-paper
model:
  prior: independent
