"""After Guehring, Kutyniok, Petersen 2020, the product net in the W^{1,inf} norm (12 teeth, our constant).
On [-1, 1]^2 the error of the product net is 2^-11-Lipschitz in its first argument, and 0 on the axes.
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    return t - en.total(en.upto(m), lambda s: en.recurrence(t, tooth).after(s + 1) / 4 ** (s + 1))


def times(a, b, m):
    return 2 * (square(abs(a + b) / 2, m) - square(abs(a) / 2, m) - square(abs(b) / 2, m))


def error(a, b):
    return times(a, b, 12) - a * b


x, z, y = en.variables("x z y")

claim = (abs(error(x, y) - error(z, y)) <= abs(x - z) / 2**11) & (error(x, Q(0)) == 0) & (error(Q(0), y) == 0)
on = en.box(dict.fromkeys((x, z, y), (-1, 1)))
expected = "proved"
