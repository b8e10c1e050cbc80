base: baselines/scan-simple-transformer
description: SCAN's jump split, with a Transformer.
data:
  name: scan-jump
