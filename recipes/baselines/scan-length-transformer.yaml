base: baselines/scan-simple-transformer
description: SCAN's length split, with a Transformer.
data:
  name: scan-length
