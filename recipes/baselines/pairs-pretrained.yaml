description: Your own pairs, by fine-tuning a pretrained encoder-decoder from the Hub.
data:
  hold_out_new_words: true
model:
  type: pretrained_seq2seq
  pretrained_model: google-t5/t5-small
  max_source_length: auto
  max_target_length: auto
tokenizer:
  source_units: auto
  target_units: auto
generation:
  max_length: auto
batch_size: 8
group_by_length: true
learning_rate: 0.0007
max_grad_norm: 1
schedule: decay_second_half
epochs: 10
max_examples: 50000
keep: last  # Exact match goes on rising after validation perplexity has turned.
