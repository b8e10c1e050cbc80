description: A Kneser-Ney 5-gram on Tatoeba or your own trees, in seconds.
data:
  name: tatoeba
tokenizer:
  min_count: 2
  lowercase: true
model:
  type: kneser_ney
  order: 5
# The counting is done before the first step.
max_steps: 1
keep: last
