"""After Kohler and Langer 2021, the net that multiplies a value by the indicator of a box, with a typo.

In every dimension, for |s| <= R, the net is s on the box shrunk by 1 / R and 0 outside [a, b).
That needs the factor R^2 on the penalty; with R, as here, it is false.
"""

import exactnets as en
from exactnets import relu


def gated(axes, s, R, factor):
    """A row of `axes` is (x_i, a_i, b_i)."""
    penalty = en.total(axes, lambda row: relu(row[1] + 1 / R - row[0]) + relu(row[0] - row[2] + 1 / R))
    return relu(s - factor * penalty) - relu(-s - factor * penalty)


s, R, axes = en.variable("s"), en.size("R"), en.sequence("axes", of=3)
out = gated(axes, s, R, factor=R)
wide = en.every(axes, lambda row: row[2] - row[1] >= 2 / R)
inside = en.every(axes, lambda row: (row[1] + 1 / R <= row[0]) & (row[0] <= row[2] - 1 / R))
outside = en.some(axes, lambda row: (row[0] < row[1]) | (row[0] >= row[2]))

claim = en.implies(inside, out == s) & en.implies(outside, out == 0)
on = [R >= 1, abs(s) <= R, wide]
expected = "refuted"
