"""Plots, LaTeX and notebook views."""
