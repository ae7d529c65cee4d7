"""The numerical sections of the papers; see docs/papers/experiments.md."""
