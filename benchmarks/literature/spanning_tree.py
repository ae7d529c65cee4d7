"""Hertrich and Sering 2023 (ReLU networks of polynomial size for maximum flow), the spanning tree program.

On four vertices, eliminating one vertex at a time gives the least weight of the 16 spanning trees.
"""

from functools import reduce
from itertools import combinations

import exactnets as en
from exactnets import relu


def smaller(a, b):
    return a - relu(a - b)


def mst(w, n):
    """w[u, v], for u < v < n, is the weight of an edge."""
    if n == 2:
        return w[0, 1]
    last = n - 1
    y = reduce(smaller, [w[v, last] for v in range(last)])
    rest = {(u, v): smaller(w[u, v], w[u, last] + w[v, last] - y) for u, v in combinations(range(last), 2)}
    return y + mst(rest, last)


edges = list(combinations(range(4), 2))
trees = [t for t in combinations(edges, 3) if len({v for e in t for v in e}) == 4]
w = dict(zip(edges, en.variables("w", 6), strict=True))

claim = mst(w, 4) == en.minimum([sum(w[e] for e in t) for t in trees])
on = None
expected = "proved"
