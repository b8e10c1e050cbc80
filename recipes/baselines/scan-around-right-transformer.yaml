base: baselines/scan-simple-transformer
description: SCAN's around-right split, with a Transformer.
data:
  name: scan-around-right
