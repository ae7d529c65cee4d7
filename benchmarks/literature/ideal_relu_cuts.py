"""Anderson, Huchette, Ma, Tjandraatmadja, Vielma 2020 (Strong mixed-integer programming formulations).

Let y = relu(w.x + b) on a box, and let z in {0, 1} say whether the unit is on. Write L_i and U_i for the ends
of axis i that make w_i x_i least and greatest. For every set I of axes, the cut
y <= sum_{i in I} w_i (x_i - L_i (1 - z)) + (b + sum_{i not in I} w_i U_i) z is valid.
"""

import exactnets as en
from exactnets import relu

b, z = en.variables("b z")
axes = en.sequence("axes", of=5)  # a row is (w_i, x_i, lower end, upper end, 1 if i is in I and else 0)


def least(r):
    return en.minimum(r[0] * r[2], r[0] * r[3])


def greatest(r):
    return en.maximum(r[0] * r[2], r[0] * r[3])


pre = en.total(axes, lambda r: r[0] * r[1]) + b
chosen = en.total(axes, lambda r: r[4] * (r[0] * r[1] - least(r) * (1 - z)))
others = en.total(axes, lambda r: (1 - r[4]) * greatest(r))

claim = relu(pre) <= chosen + (b + others) * z
on = [
    en.every(axes, lambda r: (r[2] <= r[1]) & (r[1] <= r[3])),
    en.every(axes, lambda r: (r[4] == 0) | (r[4] == 1)),
    ((z == 1) & (pre >= 0)) | ((z == 0) & (pre <= 0)),
]
expected = "proved"
