"""Erratum 6 to the preprint of Lin, Wang and Zhou: q <= m^(-1/d), after (7).

The order is right but the constant is not. Cut [-1, 1]^d into k^d < m cubes, with k = ceil(m^(1/d)) - 1.
Two inputs share a cube, so q <= sqrt(d) / k.
"""

from itertools import combinations

import exactnets as en
from exactnets import constructions as c

X = [[-1], [1]]
m, q = len(X), c.separation_radius(X)
en.report(
    "Erratum 6: counterexample to q <= m^(-1/d)", en.Evidence("computed", f"q = {q} > 1/{m}", q > en.Q(1, m))
)
scope = f"same data: q = {q} <= {en.Q(1, m - 1)}"
en.report(
    "Erratum 6: repair, sqrt(d) / (ceil(m^(1/d)) - 1)", en.Evidence("computed", scope, q <= en.Q(1, m - 1))
)


def on_a_line(m):
    xs = en.variables("x", m)
    close = en.any_of([abs(a - b) / 2 <= en.Q(1, m - 1) for a, b in combinations(xs, 2)])
    return en.prove(close, on=en.box(dict.fromkeys(xs, (-1, 1))))


en.report("Erratum 6: repair, any 2, 3 or 4 inputs in d = 1", [on_a_line(m) for m in (2, 3, 4)])
