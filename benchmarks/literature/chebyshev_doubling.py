"""After Opschoor and Schwab (Deep ReLU networks and high-order finite element methods II); our constant.

For all k and m, k rounds of T_2n = 2 T_n^2 - 1 with Yarotsky's square are within 4^(k-m) / 6 of the
Chebyshev polynomial of degree 2^k on [-1, 1].
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    a = relu(t) + relu(-t)
    return a - en.total(en.upto(m), lambda s: en.recurrence(a, tooth).after(s + 1) / 4 ** (s + 1))


def net(x, k, m):
    return en.recurrence(x, lambda t: 2 * square(t, m) - 1).after(k)


def chebyshev(x, k):
    return en.recurrence(x, lambda t: 2 * t**2 - 1).after(k)


x, k, m = en.variable("x"), en.size("k"), en.size("m")

claim = abs(net(x, k, m) - chebyshev(x, k)) <= 4 ** (k - m) / 6
on = en.box({x: (-1, 1)})
expected = "proved"
