"""Certificates as Lean files."""
