"""After Petersen and Voigtlaender 2018, the lemma that cuts a bounded net off outside a box.

In every dimension and for |y| <= B, the net returns y on the box shrunk by delta, 0 outside the box, and
never more than |y| in size.
"""

import exactnets as en
from exactnets import relu


def trapezoid(t, a, b, delta):
    return (relu(t - a) - relu(t - a - delta) - relu(t - b + delta) + relu(t - b)) / delta


def cutoff(axes, d, y, B, delta):
    """A row of `axes` is (x_i, a_i, b_i)."""
    s = en.total(axes, lambda row: trapezoid(row[0], row[1], row[2], delta))
    return B * relu(s + relu(y / B) - d) - B * relu(s + relu(-y / B) - d)


y, B, delta = en.variables("y B delta")
axes = en.sequence("axes", of=3)
out = cutoff(axes, axes.length, y, B, delta)
wide = en.every(axes, lambda row: row[2] - row[1] >= 2 * delta)
inside = en.every(axes, lambda row: (row[1] + delta <= row[0]) & (row[0] <= row[2] - delta))
outside = en.some(axes, lambda row: (row[0] < row[1]) | (row[0] > row[2]))

claim = en.implies(inside, out == y) & en.implies(outside, out == 0) & (abs(out) <= abs(y))
on = [wide, delta > 0, B >= 1, abs(y) <= B]
expected = "proved"
