"""Erratum 3 to the preprint of Lin, Wang and Zhou: the bound m (3 tau)^d (2 C*)^p before (31).

C* bounds the teacher but not the labels. With Y = max |y_i| the bound is m (3 tau)^d (C* + Y)^p.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
(x,) = en.variables("x")
g, c_star = en.Net.from_layers([([[0]], [-1])]), 1
X, y, tau = [[Q(-1, 2)], [Q(1, 2)]], [2, 2], Q(1, 8)

# The gate is exact when |g| = C*, so the net (27) is h_D itself.
f = c.product_student(g, X, y, tau=tau, c_star=c_star, steps=1)(x)
bumps = [c.spike([x - x_i], tau) for (x_i,) in X]
h = sum(y_i * bump for y_i, bump in zip(y, bumps, strict=True)) + g(x) * (1 - sum(bumps))
interval = en.box({x: (-1, 1)})
error = en.integral((g(x) - f) ** 2, on=interval)

printed, repaired = (len(X) * 3 * tau * size**2 for size in (2 * c_star, c_star + max(y)))
fails = [en.prove(f == h, on=interval), en.prove([error == Q(21, 4), error > printed])]
en.report("Erratum 3: counterexample to (2C*)^p", fails)
en.report("Erratum 3: repair, (C* + Y)^p", en.prove(error <= repaired))

# Under one bump N, h_D - g is (y - g) N.
value, label, N, C, Y = en.variables("g y N C Y")
ranges = en.box({N: (0, 1)}).where(abs(value) <= C, abs(label) <= Y)
en.report("Erratum 3: repair, |h_D - g| <= C* + Y", en.prove(abs((label - value) * N) <= C + Y, on=ranges))
