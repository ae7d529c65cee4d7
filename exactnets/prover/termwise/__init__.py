"""Sums, products and running maxima of unknown length, from what holds of their terms."""
