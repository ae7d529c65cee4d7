"""Erratum 2 to the preprint of Lin, Wang and Zhou: (30).

The gate's error nu is multiplied by C* in (27), so |h_D - f| is at most C* nu, not nu.
theorem6.py proves this for gates of any number of steps.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
(x,) = en.variables("x")
interval = en.box({x: (-1, 1)})
g, c_star, tau = en.Net.from_layers([([[2]], [0])]), 2, Q(2, 9)
u, v = en.variables("u v")
square = en.box({u: (-1, 1), v: (-1, 1)})
nu = en.maximize(abs(c.gate(u, v, 1) - u * v), on=square).value

f = c.product_student(g, [[0]], [1], tau=tau, c_star=c_star, steps=1)(x)
h = c.spike([x], tau) + g(x) * (1 - c.spike([x], tau))
gap = abs(h - f).at({x: Q(1, 4)})
scope = f"at x = 1/4 the gap is {gap} > nu = {nu}"
en.report("Erratum 2: counterexample to (30)", en.Evidence("computed", scope, gap > nu))
en.report("Erratum 2: repair, C* nu, same net", en.prove(abs(h - f) <= c_star * nu, on=interval))

# With u = g / C* and v = 1 - sum N_i, h_D - f is C* (u v - G(u, v)) for any teacher and any data.
(scale,) = en.variables("C")
scaled = en.prove(abs(scale * (u * v - c.gate(u, v, 1))) <= scale * nu, on=square.where(scale > 0))
en.report("Erratum 2: repair, C* nu for G_1 and every C*", scaled)
