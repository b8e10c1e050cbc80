description: An LSTM language model on Tatoeba or your own trees, at SIVAE's default size.
data:
  name: tatoeba
tokenizer:
  min_count: 2
  lowercase: true
model:
  type: lstm_language_model
  embedding_size: 96
  hidden_size: 128
  shortlist_size: 500
batch_size: 64
group_by_length: true
learning_rate: 0.01
max_grad_norm: 10
schedule: decay_second_half
epochs: 8
max_examples: 300000
