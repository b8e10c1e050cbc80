description: SNIPS, typed requests to intents and slots.
base: qcfg/pairs
data:
  name: snips
