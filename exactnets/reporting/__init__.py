"""Proof scripts, their table, and the report for a referee."""
