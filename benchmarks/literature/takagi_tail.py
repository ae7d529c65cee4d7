"""After Daubechies, DeVore, Foucart, Hanin, Petrova 2022, the approximation of the Takagi function.

For all n and m, the net of depth n with a collation channel is within 2^-n of the partial sum with n + m
terms of the series of 2^-k H^k, where H^k is the k-th iterate of the hat.
"""

import exactnets as en
from exactnets import Q, relu


def hat(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2))


def net(x, n):
    def layer(h, collected, k):
        return hat(h), collected + hat(h) / 2 ** (k + 1)

    return en.recurrence((x, 0), layer).over(en.upto(n))[1]


def takagi(x, terms):
    return en.total(en.upto(terms), lambda k: en.recurrence(x, hat).after(k + 1) / 2 ** (k + 1))


x, n, m = en.variable("x"), en.size("n"), en.size("m")

claim = abs(takagi(x, n + m) - net(x, n)) <= 2 ** (-n)
on = en.box({x: (0, 1)})
expected = "proved"
