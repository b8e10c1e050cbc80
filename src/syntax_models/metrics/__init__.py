"""Scores that compare predictions with references."""
