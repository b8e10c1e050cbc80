description: COGS, sentences to variable-free logical forms.
base: qcfg/pairs
data:
  name: cogs
