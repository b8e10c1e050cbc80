description: The n-gram model with no previous words, which is the unigram.
base: baselines/kneser-ney
model:
  order: 1
