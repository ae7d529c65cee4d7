"""Claims about integrals. `tactic.py` lists the ways to their values and bounds."""
