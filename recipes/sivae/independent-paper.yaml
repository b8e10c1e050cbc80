description: SIVAE-i with the paper's sizes and optimiser, on Tatoeba or your own trees.
base: sivae/conditional-paper
model:
  prior: independent
  # The paper asks for independence and gives no term for it. 0 leaves its bound alone.
  independence_weight: 3
