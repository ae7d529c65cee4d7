"""After Schmidt-Hieber 2020, the perturbation step in the bound on covering numbers (width 1, our constant).

For all depths L, two nets whose parameters lie in [-1, 1] and differ by at most eps each are within
eps (L + 1)^2 of one another on [0, 1].
"""

import exactnets as en
from exactnets import relu


def first(x, layers):
    """A row of `layers` is (w, v, w', v'): weight and shift of the first net, then of the second."""
    return en.recurrence(x, lambda h, row: relu(row[0] * h - row[1])).over(layers)


def second(x, layers):
    return en.recurrence(x, lambda h, row: relu(row[2] * h - row[3])).over(layers)


x, eps = en.variables("x eps")
layers = en.sequence("layers", of=4)
bounded = en.every(layers, lambda row: en.all_of(abs(row[k]) <= 1 for k in range(4)))
close = en.every(layers, lambda row: (abs(row[0] - row[2]) <= eps) & (abs(row[1] - row[3]) <= eps))

claim = abs(first(x, layers) - second(x, layers)) <= eps * (layers.length + 1) ** 2
on = en.box({x: (0, 1), eps: (0, None)}).where(bounded, close)
expected = "proved"
