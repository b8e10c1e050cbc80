description: English to French, with the paper's optimiser and its plain model, which has no BiLSTM.
base: qcfg/en-fr-paper
model:
  bilstm: false
