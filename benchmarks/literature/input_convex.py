"""Amos, Xu, Kolter 2017 (Input convex neural networks), the proposition on convexity, at width 1.
For all depths, a net with non-negative hidden weights and free skip weights is convex in its two inputs.
"""

import exactnets as en
from exactnets import relu


def net(x1, x2, layers):
    """A row is (hidden weight, two skip weights, bias)."""
    return en.recurrence(0, lambda z, row: relu(row[0] * z + row[1] * x1 + row[2] * x2 + row[3])).over(layers)


x1, x2, y1, y2, t = en.variables("x1 x2 y1 y2 t")
layers = en.sequence("layers", of=4)
between = net(t * x1 + (1 - t) * y1, t * x2 + (1 - t) * y2, layers)

claim = between <= t * net(x1, x2, layers) + (1 - t) * net(y1, y2, layers)
on = [t >= 0, t <= 1, en.every(layers, lambda row: row[0] >= 0)]
expected = "proved"
