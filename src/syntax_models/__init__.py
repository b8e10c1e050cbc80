"""Text models with explicit syntax, for Hugging Face."""
