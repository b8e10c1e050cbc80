description: COGS, with an LSTM.
data:
  name: cogs
model:
  type: lstm_seq2seq
  hidden_size: 256
  dropout: 0.2
generation:
  max_length: 200
batch_size: 32
group_by_length: true
learning_rate: 0.002
max_grad_norm: 5
schedule: decay_second_half
epochs: 5
