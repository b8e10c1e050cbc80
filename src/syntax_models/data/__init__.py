"""Readers for users' files, and generated data sets."""
