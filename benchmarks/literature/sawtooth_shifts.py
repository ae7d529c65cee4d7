"""After Elbraechter, Perekrestenko, Grohs, Boelcskei, the sawtooth as a sum of shifted teeth, with a typo.

For s >= 1, g_(s+1)(x) is the sum of g(2^s x - k) over k < 2^s. With 2s for that limit it fails from s = 3 on.
"""

import exactnets as en
from exactnets import Q, relu


def g(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def saw(t, s):
    return en.recurrence(t, g).after(s)


def shifts(t, s, terms):
    return en.total(en.upto(terms), lambda k: g(2**s * t - k))


x, s = en.variable("x"), en.size("s")

claim = saw(x, s + 1) == shifts(x, s, 2 * s)
on = en.box({x: (0, 1)}).where(s >= 1)
expected = "refuted"
