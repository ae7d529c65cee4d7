"""He, Li, Xu 2022 (ReLU deep neural networks from the hierarchical basis perspective); also Yarotsky 2017.
For all m and whole j < 2^m, the square net is the chord of x^2 on the cell [j / 2^m, (j + 1) / 2^m].
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    return t - en.total(en.upto(m), lambda s: en.recurrence(t, tooth).after(s + 1) / 4 ** (s + 1))


x, m, j = en.variable("x"), en.size("m"), en.size("j")
left, right = j / 2**m, (j + 1) / 2**m

claim = square(x, m) == (left + right) * x - left * right
on = [j < 2**m, left <= x, x <= right]
expected = "proved"
