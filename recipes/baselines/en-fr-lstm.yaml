description: English to French, with an LSTM.
data:
  name: en-fr
model:
  type: lstm_seq2seq
  hidden_size: 256
  dropout: 0.5
  label_smoothing: 0.1
tokenizer:
  min_count: 2
generation:
  max_length: 20
  rank_by: per_word
batch_size: 32
group_by_length: true
learning_rate: 0.002
max_grad_norm: 5
schedule: decay_second_half
epochs: 25
keep: last
