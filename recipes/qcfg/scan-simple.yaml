base: qcfg/compositional
description: SCAN's simple split.
data:
  name: scan-simple
tokenizer:
  source_units: text  # So that "Jump twice." can be typed.
