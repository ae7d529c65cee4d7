"""After Anil, Lucas, Grosse 2019 (Sorting out Lipschitz function approximation), at width 2.

For all depths, a MaxMin net whose matrices have infinity-norm at most 1 is 1-Lipschitz in the sup norm.
"""

import exactnets as en
from exactnets import relu


def layer(p, q, row):
    """A row is (W_11, W_12, W_21, W_22, b_1, b_2)."""
    u = row[0] * p + row[1] * q + row[4]
    v = row[2] * p + row[3] * q + row[5]
    return v + relu(u - v), u - relu(u - v)


def net(point, layers):
    return en.recurrence(point, layer).over(layers)


def distance(a, b):
    return en.maximum(abs(a[0] - b[0]), abs(a[1] - b[1]))


x1, x2, y1, y2 = en.variables("x1 x2 y1 y2")
layers = en.sequence("layers", of=6)

claim = distance(net((x1, x2), layers), net((y1, y2), layers)) <= distance((x1, x2), (y1, y2))
on = en.every(layers, lambda row: (abs(row[0]) + abs(row[1]) <= 1) & (abs(row[2]) + abs(row[3]) <= 1))
expected = "proved"
