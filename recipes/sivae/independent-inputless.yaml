description: SIVAE-i with no previous token as input.
base: sivae/independent
model:
  inputless: true
