"""The compact bump is the printed one.

With e_j = relu(x_j - b) + relu(a - x_j), the bump (24) of Lin, Wang and Zhou equals
relu(1 - (e_1 + ... + e_d) / tau), which has 2d units in its first layer in place of 4d.
"""

import exactnets as en
from exactnets import constructions as c

a, b, tau = en.variables("a b tau")
x = en.sequence("x")
same = en.prove(c.bump(x, a, b, tau) == c.bump(x, a, b, tau, compact=True), on=[a < b, tau > 0])

en.report("Lemma 3: (24) equals its compact form", same)
