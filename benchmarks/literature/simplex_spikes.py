"""Yarotsky 2018 (Optimal approximation of continuous functions by very deep ReLU networks), spikes, d = 3.

The spikes of the standard triangulation at the eight corners of the unit cube reproduce every affine
function on it: they sum to 1, and their mean corner is x.
"""

from itertools import permutations, product

import exactnets as en
from exactnets import relu


def spike(x):
    planes = [1 + a - b for a, b in permutations(x, 2)] + [1 + a for a in x] + [1 - a for a in x]
    return relu(en.minimum(planes))


def interpolate(f, x):
    corners = product((0, 1), repeat=len(x))
    return sum(f(c) * spike([a - b for a, b in zip(x, c, strict=True)]) for c in corners)


xs = en.variables("x", 3)
means = [interpolate(lambda c, k=k: c[k], xs) == xs[k] for k in range(3)]

claim = (interpolate(lambda c: 1, xs) == 1) & en.all_of(means)
on = en.box(dict.fromkeys(xs, (0, 1)))
expected = "proved"
