"""Montufar, Pascanu, Cho, Bengio 2014, the folding layer behind the lower bound on linear regions.

For all p, the alternating sum of p rectifiers maps each [j / p, (j + 1) / p], j < p, linearly onto [0, 1]:
rising for even j and falling for odd j.
"""

import exactnets as en
from exactnets import Q, relu


def fold(x, p):
    return relu(p * x) + en.total(en.upto(p - 1), lambda i: (-1) ** (i + 1) * relu(2 * p * x - 2 * (i + 1)))


t, p, j = en.variable("t"), en.size("p"), en.size("j")

claim = fold((j + t) / p, p) == Q(1, 2) + (-1) ** j * (t - Q(1, 2))
on = en.box({t: (0, 1)}).where(j < p)
expected = "proved"
