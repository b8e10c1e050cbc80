description: Your own pairs, with an LSTM that copies if the data calls for it.
data:
  hold_out_new_words: true
model:
  type: lstm_seq2seq
  hidden_size: 256
  dropout: 0.3
  copy: auto
  max_source_length: auto
  max_target_length: auto
tokenizer:
  source_units: auto
  target_units: auto
  joint: auto
  min_count: auto
generation:
  max_length: auto
batch_size: 32
group_by_length: true
learning_rate: 0.002
max_grad_norm: 5
schedule: decay_second_half
epochs: 100
max_examples: 100000
keep: auto
patience: auto
