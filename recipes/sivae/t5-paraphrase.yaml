description: A paraphraser that declines, as adapters on t5-small, from trees and paraphrase pairs.
data:
  name: tatoeba
model:
  type: sivae
  prior: independent
  syntax: template
  pretrained_model: google-t5/t5-small
  adapter_rank: 48
  storage: float16
  max_sentence_length: 120
  encoder_size: 64
  tree_embedding_size: 64
  tree_hidden_size: 64
  tree_latent_size: 32
  kl_weight: 0.01  # z_y has to name the syntax exactly.
  kl_warmup: 0
generation:
  max_length: 140
  good_score: -1.3
batch_size: 32
group_by_length: true
learning_rate: 0.003
betas: [0.9, 0.98]
warmup_steps: 100
max_grad_norm: 5
schedule: decay_second_half
epochs: 3
max_examples: 160000
validate_every: 1000
checkpoint_every: 200
keep: last
