"""Lin, Wang and Zhou, the space Phi of (36), for all d, N and s.

A generator is a chain of gates over the psi_{k,j} and the s factors of a monomial, of which some may be 1.
It is within (d + s - 1) 4^(-n-1) of their product, and 0 from 2 / (3N) away from its node.
"""

from math import comb, prod

from lemma4 import bound, n, rest, u, zero
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import factors, generator, psis, reaches, weight

x, node, axes, N = en.sequence("x"), en.sequence("node"), en.sequence("axes"), en.size("N")
d, s, error = x.length, axes.length, 4 ** (-n - 1)


def in_cube(x):
    return en.every(x, lambda t: abs(t) <= 1)


def are_axes(axes):
    return en.every(axes, lambda k: (k >= 0) & (k <= d))


def is_near(x, node):
    return en.every(en.upto(x.length), lambda k: 3 * abs(N * x[k] - node[k]) < 2)


psi, powers, near = psis(x, node, N), factors(x, axes), is_near(x, node)
w, g, monomial = weight(x, node, N, n), generator(x, node, axes, N, n), en.product_of(powers)
first, second = {u: psi[0], rest: psi[1:]}, {u: w, rest: powers}
product, given = psi[0] * en.product_of(psi[1:]), [d >= 1, in_cube(x), are_axes(axes)]

reach = en.prove([en.implies(near, reaches(x, node, N) == 1), en.implies(~near, reaches(x, node, N) == 0)])
small = en.prove([in_cube(powers), abs(monomial) <= 1], on=given[::-1])
gated = en.prove(
    [abs(w - product) <= (d - 1) * error, abs(w) <= 1, en.implies(~near, w == 0)],
    on=d >= 1,
    using=[bound.at(first), zero.at(first)],
)
local = en.prove(
    [abs(g - w * monomial) <= s * error, en.implies(w == 0, g == 0)],
    on=given,
    using=[gated, small, bound.at(second), zero.at(second)],
)

claims = [abs(g - product * monomial) <= (d + s - 1) * error, en.implies(~near, g == 0)]
generators = en.prove(claims, on=given, using=[gated, small, local])


if __name__ == "__main__":
    en.report("(36): local, and near psi_j x^alpha", generators)
    space, point, j, alpha = c.Phi(d=2, n=2, degree=2, steps=3), en.variables("x", 2), (1, -2), (0, 1)
    instance = generators.at({x: point, node: j, axes: space.axes(alpha), N: space.n, n: space.steps})
    claim = abs(saved(space.net({(j, alpha): 1}))(*point) - prod(psis(point, j, 2)) * point[1]) <= space.nu
    en.report("(36): a saved generator", en.prove(claim, on=dict.fromkeys(point, (-1, 1)), using=[instance]))
    spaces = [c.Phi(d=d, n=2, degree=s, steps=1, printed=True) for d in (1, 2, 3) for s in (0, 1, 2)]
    within = all(0 < len(v.indices) <= v.d * (v.n + 1) ** v.d * comb(v.degree + v.d, v.d) for v in spaces)
    scope = "N = 2; d = 1, 2, 3; s = 0, 1, 2 only"
    en.report("(36): at most d (N+1)^d C(s+d, d) generators", en.Evidence("computed", scope, within))
