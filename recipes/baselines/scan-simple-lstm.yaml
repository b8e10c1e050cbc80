description: SCAN's simple split, with an LSTM.
data:
  name: scan-simple
model:
  type: lstm_seq2seq
  hidden_size: 128
  dropout: 0.1
batch_size: 32
group_by_length: true
learning_rate: 0.003
max_grad_norm: 5
schedule: decay_second_half
max_examples: 100000
