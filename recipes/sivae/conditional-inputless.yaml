description: SIVAE-c with no previous token as input.
base: sivae/conditional
model:
  inputless: true
