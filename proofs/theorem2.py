"""Lin, Wang and Zhou, Theorem 2, by construction in place of duality, for all m, d, N, n and s.

For inputs 4 / (3N) apart, the Taylor net Qf plus sum (y_i - Qf(x_i)) U_i lies in Phi, fits the data exactly, and
errs by at most twice the bound E of Lemma 5, whose hypothesis is asked at x and at each input. The paper's factor is 5.
"""

from lemma5 import E, coefficient, f, lemma5, monomials, remainders, sizes, values
from lemma6 import N, X, bounded, cube, fits, i, in_cube, k, largest, m, n, r, s, separated, stays, x
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import correction, element

y = en.sequence("y")


def residual(i):
    return y[en.floor(i)] - element(X[en.floor(i)], coefficient, monomials, N, n)


def h(x):
    return element(x, coefficient, monomials, N, n) + correction(x, X, residual, s, N, n)


def on_target(count):
    return en.every(en.upto(count), lambda i: remainders(X[i], y[i]))


def inputs(count):
    return en.every(en.upto(count), lambda i: in_cube(X[i]))


small = en.prove(
    bounded(i, residual, E), on=[*sizes, inputs(i), on_target(i)], using=[lemma5.at({x: X[i], f: y[i]})]
)
inside = en.prove(in_cube(X[k]), on=[k < m, inputs(m)])
theorem2 = en.prove(
    [en.implies(k < m, h(X[k]) == y[k]), abs(h(x) - f) <= 2 * E],
    on=[*sizes, separated, inputs(m), on_target(m), cube, remainders(x, f)],
    using=[lemma5, inside, small.at({i: m}), fits.at({r: residual}), stays.at({r: residual, largest: E})],
)


def for_saved_net():
    t, rows = en.variable("t"), [[en.Q(-9, 10)], [en.Q(-1, 7)], [en.Q(5, 8)]]
    labels, size = [row[0] ** 2 for row in rows], {"degree": 1, "n": 2, "steps": 2}
    net, smooth = (
        saved(c.taylor_interpolant(t**2, [t], rows, labels, **size).net),
        c.taylor_net(t**2, [t], **size),
    )
    instance = theorem2.at(values(smooth, [t], t**2) | {X: rows, y: labels, k: 0})
    exact = [en.implies(t == row[0], net(t) == label) for row, label in zip(rows, labels, strict=True)]
    close = abs(net(t) - t**2) <= 2 * smooth.bound
    return [en.prove(exact), en.prove(close, on={t: (-1, 1)}, using=[instance])]


if __name__ == "__main__":
    en.report("Theorem 2: (9), interpolates within 2E", theorem2, up_to="Taylor's theorem")
    en.report("Theorem 2: a saved net", for_saved_net())
    en.report(
        "Theorem 2: widths of order log N", en.Evidence("cited", "not checked: our layers widen with N^d")
    )
