"""Vardi, Yehudai, Shamir 2022 (On the optimal memorization power of ReLU networks), bit extraction.

For all n, whole x < 2^n and 1 <= i <= n, the i-fold tent at two points just right of x / 2^n gives the
i-th of the n bits of x, counted from the left.
"""

import exactnets as en
from exactnets import relu


def tent(z):
    return relu(relu(2 * z) - relu(4 * z - 2))


def extract(x, i, n):
    near = en.recurrence(x / 2**n + 1 / 2 ** (n + 2), tent).after(i)
    far = en.recurrence(x / 2**n + 1 / 2 ** (n + 1), tent).after(i)
    return 2 ** (n + 2 - i) * relu(near - far)


def bit(x, i, n):
    return en.floor(x / 2 ** (n - i)) - 2 * en.floor(x / 2 ** (n - i + 1))


x, i, n = en.size("x"), en.size("i"), en.size("n")

claim = extract(x, i, n) == bit(x, i, n)
on = [x < 2**n, i >= 1, i <= n]
expected = "proved"
