"""Erratum 4 to the preprint of Lin, Wang and Zhou: (36), (37) and Lemma 5.

The nodes j = 0, ..., N cover [0, 1], but the domain is [-1, 1]^d. Take j = -N, ..., N.
partition_of_unity.py proves for every N that these suffice.
"""

import sympy

import exactnets as en
from exactnets import constructions as c

x, j, N = en.variables("x j N")

printed = c.Phi(d=1, n=2, degree=1, steps=2, printed=True)
values = {printed.net({index: 1})(-1) for index in printed.indices}
scope = f"all {len(printed.indices)} generators for N = 2, s = 1 are 0 at -1, so f = 1 is missed by 1"
en.report("Erratum 4: counterexample to Lemma 5", en.Evidence("computed", scope, values == {0}))

# 3N(x - j/N) at x = -1. A generator is 0 where its psi is, by Lemma 4.
blind = en.prove(c.psi(-3 * N - 3 * j) == 0, on=en.box({N: (1, None), j: (0, None)}))
en.report("Erratum 4: psi_j(-1) = 0 for all N >= 1 and j >= 0", blind)

one = c.taylor_net(sympy.Integer(1), [x], n=2, degree=1, steps=2).net
en.report("Erratum 4: repair, j = -N..N gives f = 1 exactly", en.prove(one(x) == 1, on=en.box({x: (-1, 1)})))
