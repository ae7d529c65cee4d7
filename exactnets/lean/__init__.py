"""Certificates as Lean files.

`statement.py` translates a statement, and `spelling.py` prints it. With `basics.lean` they are what a reader trusts
who does not read the file's `Claim`. `evaluation.py` then does what the checker does, and keeps a proof that each
term equals its normal form. `rules.py` turns each rule into lemmas of `library.lean`. The result is one term with all
its arguments, so Lean has nothing to search or infer.
"""
