"""After Yarotsky 2017, the first stage of the proof of Theorem 2 (with the classical sharp constant).

For all n >= 1 and 1-Lipschitz f, the interpolant of f by hats at j / n is within 1 / (2n) of f on [0, 1].
"""

import exactnets as en
from exactnets import relu


def hat(t):
    return relu(t + 1) - 2 * relu(t) + relu(t - 1)


def interpolant(f, x, n):
    return en.total(en.upto(n + 1), lambda j: f(j / n) * hat(n * x - j))


x, n, f = en.variable("x"), en.size("n"), en.any_function("f")
lipschitz = en.for_all(lambda s, t: abs(f(s) - f(t)) <= abs(s - t))

claim = abs(interpolant(f, x, n) - f(x)) <= 1 / (2 * n)
on = [lipschitz, n >= 1, x >= 0, x <= 1]
expected = "proved"
