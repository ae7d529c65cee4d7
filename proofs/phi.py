"""Lin, Wang and Zhou, the space Phi of (36).

Its generators are chains of gates over psi_j and the factors of x^alpha. Each is within nu of
psi_j x^alpha, and 0 where psi_j is. Those of degree 0 sum to 1.
"""

from math import comb

import exactnets as en
from exactnets import constructions as c

x, y = en.variables("x y")
interval, square = en.box({x: (-1, 1)}), en.box({x: (-1, 1), y: (-1, 1)})

line = c.Phi(d=1, n=1, degree=1, steps=2)
claims = []
for index in line.indices:
    (j,), (alpha,) = index
    generator, psi = line.net({index: 1})(x), c.psi_at_node(x, j, line.n)
    claims += [abs(generator - psi * x**alpha) <= line.nu, en.implies(psi == 0, generator == 0)]
en.report("(36), generators are local and within nu of psi_j x^alpha", en.prove(claims, on=interval))

plane = c.Phi(d=2, n=1, degree=0, steps=1)
total = plane.net(dict.fromkeys(plane.indices, 1))
en.report("(36), generators of degree 0 sum to 1", en.prove(total(x, y) == 1, on=square))

spaces = [c.Phi(d=d, n=2, degree=s, steps=1, printed=True) for d in (1, 2, 3) for s in (0, 1, 2)]
within = all(0 < len(v.indices) <= v.d * (v.n + 1) ** v.d * comb(v.degree + v.d, v.d) for v in spaces)
scope = "N = 2; d = 1, 2, 3; s = 0, 1, 2 only"
en.report("(36), at most d (N+1)^d C(s+d, d) generators", en.Evidence("computed", scope, within))
