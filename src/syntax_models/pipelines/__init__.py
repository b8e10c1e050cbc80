"""The tasks that `transformers.pipeline` gains."""

DEFAULT_BATCH_SIZE = 32
