description: SIVAE-c with the paper's sizes and optimiser, on Tatoeba or your own trees.
data:
  name: tatoeba
tokenizer:
  min_count: 2
model:
  type: sivae
  prior: conditional
  embedding_size: 300
  tree_embedding_size: 300
  encoder_size: 600
  hidden_size: 600
  tree_hidden_size: 600
  latent_size: 150
  tree_latent_size: 150
  prior_hidden_size: 400
  word_dropout: 0.4
  kl_weight: 0.8
  # "At rate 0.5": the weight would reach 1 after half the batches, so it meets the cap at 0.4.
  kl_warmup: 0.4
generation:
  decode_tree: true
batch_size: 32
group_by_length: true
optimizer: sgd
learning_rate: 0.0005
epochs: 10
