"""Lin, Wang and Zhou, Lemma 7, with sgn = -1 on negative numbers.

Let the inputs be 2q apart. For w = sum c_j delta_{x_j}, the function g_w of (39) has (i) sup norm 1, which it attains
at each input, (ii) w(g_w) = sum |c_j|, and (iii) the Lipschitz constant 1 / q. This holds in any metric space, and so
in any dimension: x, z and the items of X are only names of points.
"""

from saving import saved

import exactnets as en
from exactnets import constructions as c

Q, (x, z, q) = en.Q, en.variables("x z q")
X, weights, dist = en.sequence("X"), en.sequence("c"), en.any_function("dist", 2)


def g(point):
    return c.signed_cones(point, X, weights, distance=dist, radius=q)


def bounded(g, X, m, dist, q):
    attained = en.every(en.upto(m), lambda j: en.implies(dist(x, X[j]) == 0, abs(g(x)) == 1))
    return [abs(g(x)) <= 1, attained, abs(g(x) - g(z)) <= dist(x, z) / q]


metric = [
    en.for_all(lambda r: dist(r, r) == 0),
    en.for_all(lambda r, s: (dist(r, s) >= 0) & (dist(r, s) == dist(s, r))),
    en.for_all(lambda r, s, t: dist(r, t) <= dist(r, s) + dist(s, t)),
]
rows = en.upto(X.length)
apart = en.every(rows, lambda j: en.every(en.upto(j), lambda i: dist(X[i], X[j]) >= 2 * q))
norming = en.total(rows, lambda j: weights[j] * g(X[j])) == en.total(rows, lambda j: abs(weights[j]))
lemma7 = en.prove([*bounded(g, X, X.length, dist, q), norming], on=[q > 0, apart, *metric])
en.report("Lemma 7: (i) to (iii)", lemma7, up_to="Euclid's distance being a metric")

# On a line the cones are a ReLU net.
points, listed = [[Q(-3, 4)], [0], [Q(1, 2)]], [3, -1, Q(-1, 2)]
net = saved(en.Net.from_expr(c.signed_cones([x], points, listed), [x]))
values = {
    X: [p for (p,) in points],
    weights: listed,
    dist: lambda r, s: abs(r - s),
    q: c.separation_radius(points),
}
claims = [net(x) == g(x).subs(values), *bounded(net, values[X], 3, values[dist], values[q])]
en.report("Lemma 7: a saved net", en.prove(claims, using=[lemma7.at(values)]))
