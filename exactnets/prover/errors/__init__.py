"""Propagating the errors of blocks that are near polynomials, through compositions, sums and products."""
