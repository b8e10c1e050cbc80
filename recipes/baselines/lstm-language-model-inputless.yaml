description: The LSTM language model with no previous token as input.
base: baselines/lstm-language-model
model:
  inputless: true
