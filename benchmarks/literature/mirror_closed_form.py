"""Telgarsky 2015 (Representation benefits), the lemma that describes the iterated mirror map.

For all k >= 1 and x in [0, 1], the k-th iterate at x is the mirror map at the fractional part of 2^(k-1) x.
"""

import exactnets as en
from exactnets import Q, relu


def mirror(t):
    return relu(2 * relu(t) - 4 * relu(t - Q(1, 2)))


def iterate(t, k):
    return en.recurrence(t, mirror).after(k)


def fractional(t):
    return t - en.floor(t)


x, k = en.variable("x"), en.size("k")

claim = iterate(x, k) == mirror(fractional(2 ** (k - 1) * x))
on = en.box({x: (0, 1)}).where(k >= 1)
expected = "proved"
