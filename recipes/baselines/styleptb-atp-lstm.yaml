description: StylePTB active to passive, with an LSTM.
data:
  name: styleptb-atp
model:
  type: lstm_seq2seq
  hidden_size: 128
  dropout: 0.5
  label_smoothing: 0.1
tokenizer:
  joint: true
  min_count: 3
generation:
  max_length: 30
  rank_by: per_word
batch_size: 32
group_by_length: true
learning_rate: 0.002
max_grad_norm: 5
schedule: decay_second_half
epochs: 30
keep: last
