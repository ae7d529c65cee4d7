"""After Elbraechter, Perekrestenko, Grohs, Boelcskei, multiplication on [-D, D]^2, with a typo.
For D >= 1 and all m, the rescaled product net errs by at most D^2 4^-m. With 2D for D^2 it is false.
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    return t - en.total(en.upto(m), lambda s: en.recurrence(t, tooth).after(s + 1) / 4 ** (s + 1))


def times(a, b, m):
    return 2 * (square(abs(a + b) / 2, m) - square(abs(a) / 2, m) - square(abs(b) / 2, m))


def scaled(a, b, D, m):
    return D**2 * times(a / D, b / D, m)


x, y, D = en.variables("x y D")
m = en.size("m")

claim = abs(scaled(x, y, D, m) - x * y) <= 2 * D / 4**m
on = [D >= 1, abs(x) <= D, abs(y) <= D]
expected = "refuted"
