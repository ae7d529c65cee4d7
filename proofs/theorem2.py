"""Lin, Wang and Zhou, Theorem 2, by construction in place of duality.

For N >= 4 / (3 delta), the Taylor net Qf plus sum (y_i - Qf(x_i)) U_i lies in Phi, fits the data exactly,
and errs by at most twice the bound E of Lemma 5. The paper's factor is 5.
"""

from itertools import product

import sympy

import exactnets as en
from exactnets import constructions as c

Q = en.Q
x, y = sympy.symbols("x y")
(t,) = en.variables("x")
interval = en.box({t: (-1, 1)})

X = [[Q(-9, 10)], [Q(-3, 7)], [Q(1, 9)], [Q(5, 8)]]
labels = [x_i**2 for (x_i,) in X]
proofs = []
for n, steps in ((4, 1), (8, 2)):
    h = c.taylor_interpolant(x**2, [x], X, labels, degree=1, n=n, steps=steps).net(t)
    E = c.taylor_net(x**2, [x], degree=1, n=n, steps=steps).bound
    fits = [en.implies(t == x_i, h == y_i) for (x_i,), y_i in zip(X, labels, strict=True)]
    proofs.append(en.prove([*fits, abs(h - t**2) <= 2 * E], on=interval))
en.report("Theorem 2, (9): interpolates x^2 and errs by at most 2E", proofs)

target, X = x * sympy.cos(y), [[Q(-1, 2), 0], [Q(1, 3), 0], [1, 0]]
labels = [x_i for x_i, _ in X]
fit = c.taylor_interpolant(target, [x, y], X, labels, degree=1, n=4)
E = fit.bound - fit.errors["residual"]
grid = product([-1, Q(-1, 4), Q(5, 7)], repeat=2)
seen = max(abs(target.subs({x: a, y: b}) - fit.net(a, b)) for a, b in grid)
holds = [fit.net(row) for row in X] == labels and seen <= fit.bound <= 2 * E
scope = f"3 inputs, N = 4, s = 1 only: exact at the inputs, error at most {float(fit.bound):.3g}"
en.report(f"Theorem 2, (9) in d = 2, for {target}", en.Evidence("enclosed", scope, holds))
en.report("Theorem 2, widths of order log N", en.Evidence("cited", "not checked: our layers widen with N^d"))
