"""Lin, Wang and Zhou, Proposition 1, and the CN net of Section V.

If the rows are 3 tau apart in the sup norm, the net (32), at any depth, fits the data. It is at most |y_j| in size on
the cube of side 3 tau around row j, and 0 off those cubes. So for small tau its norm is at most c / 2, and by the
triangle inequality (6) it is at least c / 2 from every target of norm at least c.
"""

from saving import saved

import exactnets as en
from exactnets import constructions as c

Q, (t, tau), d, L = en.Q, en.variables("t tau"), en.size("d"), en.size("L")
X, x, y = en.sequence("X", of=d), en.sequence("x"), en.sequence("y")
m = X.length


def near(p, q, reach, d):
    return en.every(en.upto(d), lambda k: abs(p[k] - q[k]) < reach)


def apart(gap):
    return en.every(en.upto(m), lambda j: en.every(en.upto(j), lambda i: ~near(X[i], X[j], gap, d)))


def fits(f, x, X, y, m, d):
    return en.every(
        en.upto(m), lambda j: en.implies(en.every(en.upto(d), lambda k: x[k] == X[j][k]), f == y[j])
    )


def thin(f, x, X, y, m, d, tau):
    on = en.every(en.upto(m), lambda j: en.implies(near(x, X[j], 3 * tau / 2, d), abs(f) <= abs(y[j])))
    off = en.implies(en.every(en.upto(m), lambda j: ~near(x, X[j], 3 * tau / 2, d)), f == 0)
    return [fits(f, x, X, y, m, d), on, off]


f = c.identity(c.spike_interpolant(X, y, tau=tau, compact=False, at=x), L)
padding = en.prove(c.identity(t, L) == t)
proposition1 = en.prove(thin(f, x, X, y, m, d, tau), on=[tau > 0, apart(3 * tau)], using=[padding])
en.report("Proposition 1: (32) interpolates, and (6)", proposition1, up_to="the measure of a union of cubes")

cn = en.prove(fits(c.cn_net(X, y, tau=tau, at=x), x, X, y, m, d), on=[tau > 0, m >= 1, apart(m**-5 + tau)])
en.report("CN net: interpolation", cn)


rows, labels, xs = [[0, 0], [Q(1, 2), Q(-1, 3)]], [1, -3], en.variables("x", 2)
listed, values, square = (xs, rows, labels, 2, 2), {x: xs, X: rows, y: labels, d: 2}, [(-1, 1)] * 2

net = saved(c.thin_interpolant(rows, labels, norm=Q(1, 2), depth=4, compact=False))
instance = proposition1.at(values | {tau: net.bumps.tau, L: 2})
en.report("Proposition 1: a saved net", en.prove(thin(net(xs), *listed, net.bumps.tau), using=[instance]))
small = en.lp_norm(net, 2, on=square) <= Q(1, 2)
en.report("Proposition 1: norm <= c/2", en.Evidence("computed", "that net only; c = 1, p = 2", small))

net, instance = saved(c.cn_net(rows, labels, tau=Q("1e-10"))), cn.at(values | {tau: Q("1e-10")})
en.report("CN net: a saved net", en.prove(fits(net(xs), *listed), using=[instance]))
small = en.lp_norm(net, 1, on=square) <= (2 * Q(1, 2**5) + 2 * Q("1e-10")) ** 2 * sum(map(abs, labels))
en.report("CN net: L1 norm <= (2 m^-5 + 2 tau)^d sum |y_i|", en.Evidence("computed", "that net only", small))
