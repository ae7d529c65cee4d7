"""After Telgarsky 2017 (Neural networks and rational functions), division by a geometric series; our bound.
For all n and m, n clipped rounds of s -> 1/2 + (1 - x) s with approximate products give 1 / x on [1/2, 1]
within 2^(1-n) + 4^(1-m).
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    return t - en.total(en.upto(m), lambda s: en.recurrence(t, tooth).after(s + 1) / 4 ** (s + 1))


def times(a, b, m):
    return 2 * (square(abs(a + b) / 2, m) - square(abs(a) / 2, m) - square(abs(b) / 2, m))


def reciprocal(x, n, m):
    return 2 * en.recurrence(0, lambda s: en.clamp(Q(1, 2) + times(1 - x, s, m), 0, 1)).after(n)


x, n, m = en.variable("x"), en.size("n"), en.size("m")

claim = abs(reciprocal(x, n, m) - 1 / x) <= 2 ** (1 - n) + 4 ** (1 - m)
on = en.box({x: (Q(1, 2), 1)})
expected = "proved"
