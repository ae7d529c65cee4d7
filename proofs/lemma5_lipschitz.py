"""Lin, Wang and Zhou, Lemma 5 for r = 1, for all d, N and n, with the nodes j = -N, ..., N.

Let a target be L-Lipschitz in the sup norm, with the value f at x and F(j) at node j. Then the sum of F(j) times the
gated psi_j errs by at most 2L / (3N). The gates add nothing to that, since they still sum to 1.
"""

from gated_unity import count, cube, j, node_j, positive, unity, weights
from phi import N, d, gated, is_near, n, node, w, x
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import weight

(f, L, t), F = en.variables("f L t"), en.any_function("F")
sizes = [cube, d >= 1, n >= 1, L >= 0]


def distance(node):
    """N times that of x from the node."""
    return en.recurrence(0, lambda far, k: en.maximum(far, abs(N * x[k] - node[k]))).over(en.upto(d))


def lipschitz(count):
    return en.every(en.upto(count), lambda j: N * abs(f - F(j)) <= L * distance(node_j(j)))


def net(count):
    return en.total(en.upto(count), lambda j: F(j) * weight(x, node_j(j), N, n))


# One node, the first j, and then all.
facts = [en.prove(en.implies(is_near(x, node), 3 * distance(node) <= 2)), gated, positive]
given = [*sizes, N * abs(f - t) <= L * distance(node)]
one = en.prove(3 * N * abs(f * w - t * w) <= 2 * L * w, on=given, using=facts)
claim = abs(3 * N * (f * weights(j) - net(j))) <= 2 * L * weights(j)
summed = en.prove(claim, on=[*sizes, lipschitz(j)], using=[one.at({node: node_j(j), t: F(j)})])
claim = 3 * N * abs(f - net(count)) <= 2 * L
lemma5 = en.prove(claim, on=[*sizes, lipschitz(count)], using=[summed.at({j: count}), unity])

if __name__ == "__main__":
    en.report("Lemma 5: (38), any Lipschitz f", lemma5)
    u, v = point = en.variables("x", 2)
    fit = c.taylor_net(target := abs(u - v) / 2, point, n=2, degree=0, steps=1)
    built, (coefficient, _) = saved(fit.net)(u, v), fit.space.tables(fit.coefficients)
    values = {x: point, F: lambda j: coefficient(j, 0), N: 2, n: 1}
    is_instance = en.prove(built == net(count).subs(values))
    close = en.prove(abs(built - target) <= en.Q(1, 3), on=dict.fromkeys(point, (-1, 1)))
    en.report("Lemma 5: a saved net, for |x1 - x2| / 2", [is_instance, close])
