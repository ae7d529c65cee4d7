"""After Lu, Shen, Yang, Zhang 2021, the removal of the trifling region in one dimension (Lipschitz f).

For all K and 0 < delta <= 1 / (3K): if g is within eps of f on [0, 1] outside the gaps (k/K - delta, k/K),
0 < k < K, then the median of g(x - delta), g(x), g(x + delta) is within eps + delta of f on all of [0, 1].
"""

import exactnets as en


def mid(a, b, c):
    return a + b + c - en.maximum(a, b, c) - en.minimum(a, b, c)


def repaired(g, x, delta):
    return mid(g(x - delta), g(x), g(x + delta))


def trifling(t, K, delta):
    return en.some(en.upto(K - 1), lambda k: ((k + 1) / K - delta < t) & (t < (k + 1) / K))


x, delta, eps = en.variables("x delta eps")
K, f, g = en.size("K"), en.any_function("f"), en.any_function("g")
lipschitz = en.for_all(lambda s, t: abs(f(s) - f(t)) <= abs(s - t))
good = en.for_all(lambda t: en.implies((t >= 0) & (t <= 1) & ~trifling(t, K, delta), abs(g(t) - f(t)) <= eps))

claim = abs(repaired(g, x, delta) - f(x)) <= eps + delta
on = [lipschitz, good, K >= 1, delta > 0, delta <= 1 / (3 * K), x >= 0, x <= 1]
expected = "proved"
