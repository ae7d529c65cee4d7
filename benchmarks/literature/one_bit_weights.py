"""After Guentuerk and Li 2021 (Approximation of functions with one-bit neural networks), noise shaping.

Round the weights |a_k| <= 1 of sum_{k<n} a_k relu(x - k / n) / n to signs by the first-order sigma-delta
rule q_k = sign(u + a_k), u <- u + a_k - q_k. The net changes by at most 1 / n on [0, 1] (our ReLU basis and
our constant).
"""

import exactnets as en
from exactnets import relu

x, weights = en.variable("x"), en.sequence("weights")
n = weights.length


def sign(v):
    """For -4 <= v < 4, with sign(0) = 1."""
    return 2 * en.floor(v / 4) + 1


def unit(k):
    return relu(x - k / n) / n


def step(u, out, k):
    q = sign(u + weights[k])
    return u + weights[k] - q, out + q * unit(k)


_, rounded = en.recurrence((0, 0), step).over(en.upto(n))
exact = en.total(en.upto(n), lambda k: weights[k] * unit(k))

claim = abs(rounded - exact) <= 1 / n
on = [n >= 1, en.every(weights, lambda a: abs(a) <= 1), x >= 0, x <= 1]
expected = "proved"
