description: A paraphraser, SIVAE-i with a bag of the source's words, on Tatoeba or your own trees.
data:
  name: tatoeba
tokenizer:
  min_count: 2
  lowercase: true
model:
  type: sivae
  prior: independent
  syntax: template
  bag: true
  storage: float16
  embedding_size: 128
  hidden_size: 256
  reader_size: 128
  shortlist_size: 600
  # The bag carries the words, so the latents and their encoders are small.
  encoder_size: 16
  latent_size: 8
  tree_embedding_size: 16
  tree_hidden_size: 32
  tree_latent_size: 8
  kl_weight: 1
  kl_warmup: 0
  # For English with Penn Treebank tags. The base form's tag comes first.
  verb_tags: VB VBP VBZ VBD VBG VBN
  kept_tags: NNP NNPS CD
  negations: not n't no never nobody nothing none neither nor
generation:
  num_beams: 16
  meaning_weight: 1
  order_weight: 2.5
  fit_weight: 2
  fluency_weight: 1
batch_size: 64
group_by_length: true
learning_rate: 0.004
betas: [0.9, 0.98]
warmup_steps: 50
max_grad_norm: 10
schedule: decay_second_half
epochs: 20
max_examples: 250000
# Validation sees a bag with no noise, so it cannot tell which checkpoint supplies words best.
keep: last
