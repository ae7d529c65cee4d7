"""After Opschoor, Petersen, Schwab 2020, the emulation of polynomials (here by Horner's rule, with clipping).
For n coefficients of l1-norm at most 1 and all m, the net is within n 4^-m of the polynomial on [-1, 1].
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    return t - en.total(en.upto(m), lambda s: en.recurrence(t, tooth).after(s + 1) / 4 ** (s + 1))


def times(a, b, m):
    return 2 * (square(abs(a + b) / 2, m) - square(abs(a) / 2, m) - square(abs(b) / 2, m))


def net(x, cs, m):
    """The leading coefficient comes first."""
    return en.recurrence(0, lambda p, c: en.clamp(c + times(x, p, m), -1, 1)).over(cs)


def polynomial(x, cs):
    return en.recurrence(0, lambda p, c: c + x * p).over(cs)


x, cs, m = en.variable("x"), en.sequence("cs"), en.size("m")

claim = abs(net(x, cs, m) - polynomial(x, cs)) <= cs.length / 4**m
on = [x >= -1, x <= 1, en.total(cs, abs) <= 1]
expected = "proved"
