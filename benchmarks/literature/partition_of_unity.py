"""Yarotsky 2017, the partition of unity in the proof of Theorem 1, for d = 2.

For all N >= 1, the (N + 1)^2 products of trapezoids psi(3N(x_k - m_k / N)) sum to 1 on [0, 1]^2.
"""

import exactnets as en
from exactnets import relu


def psi(t):
    return relu(t + 2) - relu(t + 1) - relu(t - 1) + relu(t - 2)


def phi(x, y, i, j, N):
    return psi(3 * N * (x - i / N)) * psi(3 * N * (y - j / N))


def phi_sum(x, y, N):
    return en.total(en.upto(N + 1), lambda i: en.total(en.upto(N + 1), lambda j: phi(x, y, i, j, N)))


x, y = en.variables("x y")
N = en.size("N")

claim = phi_sum(x, y, N) == 1
on = en.box({x: (0, 1), y: (0, 1)}).where(N >= 1)
expected = "proved"
