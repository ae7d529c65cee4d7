"""After Liang and Srikant 2017, Theorem 1 (on [0, 1), where a step unit is a floor).

For all n, step units read n binary digits of x, and one ReLU per digit multiplies it with the truncation
of x. The sum is within 2^(1-n) of x^2.
"""

import exactnets as en
from exactnets import relu


def digit(x, i):
    """Binary digit i + 1 of x: a step unit on what the first i digits leave."""
    rest = en.recurrence(x, lambda r: 2 * r - en.floor(2 * r)).after(i)
    return en.floor(2 * rest)


def square(x, n):
    truncated = en.total(en.upto(n), lambda j: digit(x, j) / 2 ** (j + 1))
    return en.total(en.upto(n), lambda i: relu(2 * (digit(x, i) - 1) + truncated / 2 ** (i + 1)))


x, n = en.variable("x"), en.size("n")

claim = abs(square(x, n) - x**2) <= 2 ** (1 - n)
on = [x >= 0, x < 1]
expected = "proved"
