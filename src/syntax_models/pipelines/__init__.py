"""The tasks that `transformers.pipeline` gains."""
