"""After Montanelli and Du 2019 (sparse grids), the hierarchical expansion of x (1 - x), with a typo.
The hats of levels l = 1..n at the odd nodes i / 2^l, with weights 4^-l, give x (1 - x) within 4^-(n+1).
Summed over all inner nodes, as here, and not just the odd ones, it is false.
"""

import exactnets as en
from exactnets import relu


def hat(t):
    return relu(t + 1) - 2 * relu(t) + relu(t - 1)


def level(x, k):
    return en.total(en.upto(2**k - 1), lambda i: hat(2**k * x - (i + 1))) / 4**k


def expansion(x, n):
    return en.total(en.upto(n), lambda k: level(x, k + 1))


x, n = en.variable("x"), en.size("n")

claim = abs(expansion(x, n) - x * (1 - x)) <= 4 ** (-n - 1)
on = en.box({x: (0, 1)})
expected = "refuted"
