"""Erratum 9 to the preprint of Lin, Wang and Zhou: Lemma 5 and Theorem 2, for r > 2.

K x^2 is (3, c_0)-smooth for every K and c_0, but its distance from Phi grows with K. So the constant
must depend on the lower derivatives too. Here N = 2 and s = 2, and nu = N^-4 takes gates of 2 steps.
"""

import sympy

import exactnets as en
from exactnets import constructions as c

Q = en.Q
x, slope, offset = en.variables("x slope offset")
space = c.Phi(d=1, n=2, degree=2, steps=c.product_steps(3, Q(1, 2**4)))
start, middle, end = Q(5, 6), Q(11, 12), Q(1)

edge = en.box({x: (start, end)})
affine = all(len(en.linear_pieces(space.net({index: 1})(x), on=edge)) == 1 for index in space.indices)
miss = en.maximum(*[abs(t**2 - slope * t - offset) for t in (start, middle, end)])
least = en.minimize(miss).value
scope = f"all {len(space.indices)} generators are affine on [5/6, 1], so the distance is at least {least} K"
en.report("Erratum 9: counterexample to Lemma 5", en.Evidence("computed", scope, affine and least > 0))

proofs = []
for k in (1, 1000):
    fit = c.taylor_net(k * sympy.Symbol("x") ** 2, [x], n=space.n, degree=space.degree, steps=space.steps)
    proofs.append(en.prove(abs(fit.net(x) - k * x**2) <= fit.bound, on=en.box({x: (-1, 1)})))
en.report("Erratum 9: repair, a bound with the Taylor coefficients, K = 1, 1000", proofs)
