base: sivae/t5-paraphrase
description: Goes on from a trained paraphraser (--init-from), with labelled and corrected rewrites.
old_weights_rate: 1.0
learning_rate: 0.0012
max_examples: 210000
