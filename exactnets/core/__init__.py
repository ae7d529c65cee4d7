"""Exact numbers, expressions, claims and domains."""
