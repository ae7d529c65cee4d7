"""Seeing that a deep expression or net repeats a step, and proving its claim for any number of steps."""
