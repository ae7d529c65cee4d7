"""Lin, Wang and Zhou, Lemma 1.

For m distinct inputs, infinitely many nets with m units in the first layer and 2 in each later one
fit the data exactly: one for each margin. The least risk (3) is then 0, so every minimiser interpolates.
The rows are numbered as they rise along a direction w that tells them apart.
"""

from saving import saved

import exactnets as en
from exactnets import constructions as c

(t, margin), d, k, L = en.variables("t margin"), en.size("d"), en.size("k"), en.size("L")
X, (x, y, w, knots) = en.sequence("X", of=d), map(en.sequence, ["x", "y", "w", "knots"])


def rising(levels, steps):
    return en.every(en.upto(steps), lambda i: levels[i] < levels[i + 1])


def along(w, x, d):
    return en.total(en.upto(d), lambda k: w[k] * x[k])


def fits(f, x, X, y, w, m, d):
    return en.every(en.upto(m), lambda j: en.implies(along(w, x, d) == along(w, X[j], d), f == y[j]))


# The paper cites the case of one variable. After k segments, the line has met the labels up to y_k, and goes on.
value, slope = c.broken_line(t, knots, y, margin, k)
met = en.every(
    en.upto(knots.length),
    lambda j: en.implies(j <= k, (knots[j] <= knots[k]) & en.implies(t == knots[j], value == y[j])),
)
onward = en.implies(t >= knots[k], value == y[k] + slope * (t - knots[k]))
line = en.prove([onward, met], on=[k < knots.length, margin > 0, rising(knots, k)])
padding = en.prove(c.identity(t, L) == t)

m, levels = X.length, en.upto(X.length).map(lambda i: along(w, X[i], d))
f = c.shallow_interpolant(X, y, depth=L + 1, margin=margin, direction=w, at=x)
on = [m >= 1, margin > 0, rising(levels, m - 1)]
using = [line.at({t: along(w, x, d), knots: levels, k: m - 1}), padding]
lemma1 = en.prove(fits(f, x, X, y, w, m, d), on=on, using=using)


def for_saved_net(rows, labels, direction, depth):
    net = saved(c.shallow_interpolant(rows, labels, depth=depth, direction=direction))
    xs = en.variables("x", len(direction))
    instance = lemma1.at({x: xs, X: rows, y: labels, w: direction, d: len(xs), L: depth - 1, margin: 1})
    return en.prove(fits(net(xs), xs, rows, labels, direction, len(rows), len(xs)), using=[instance])


en.report("Lemma 1: interpolation", lemma1, up_to="sorting along a direction")
DATA = [
    ([[-1], [0], [en.Q(1, 4)], [1]], [0, 3, -2, 1], [1], 1),
    ([[0, 0], [0, 1], [1, 0], [1, 1]], [1, -1, -1, 1], [2, 1], 6),
]
en.report("Lemma 1: saved nets", [for_saved_net(*case) for case in DATA])

rows, labels, direction, _ = DATA[0]
pair = [c.shallow_interpolant(rows, labels, margin=lead, direction=direction) for lead in (1, 2)]
differ = en.equivalent(*pair).status == "refuted"
en.report(
    "Lemma 1: another margin, another function", en.Evidence("computed", "margins 1 and 2 only", differ)
)
