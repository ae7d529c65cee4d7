"""After Arora, Basu, Mianjy, Mukherjee 2018, the support function of a zonotope, in the plane.
For any number of generators b_i, the one-layer net sum |<r, b_i>| bounds <r, z> at each point
z = sum t_i b_i with |t_i| <= 1, and equals it when each t_i is the sign of <r, b_i>.
"""

import exactnets as en
from exactnets import relu


def inner(row):
    """A row is (b_1, b_2, t)."""
    return r1 * row[0] + r2 * row[1]


r1, r2 = en.variables("r1 r2")
rows = en.sequence("rows", of=3)
net = en.total(rows, lambda row: relu(inner(row)) + relu(-inner(row)))
z1, z2 = en.total(rows, lambda row: row[2] * row[0]), en.total(rows, lambda row: row[2] * row[1])
aligned = en.every(
    rows, lambda row: ((inner(row) >= 0) & (row[2] == 1)) | ((inner(row) <= 0) & (row[2] == -1))
)

claim = (r1 * z1 + r2 * z2 <= net) & en.implies(aligned, r1 * z1 + r2 * z2 == net)
on = en.every(rows, lambda row: abs(row[2]) <= 1)
expected = "proved"
