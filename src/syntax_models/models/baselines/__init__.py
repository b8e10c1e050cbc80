"""Models with no explicit syntax, to compare the others with."""
