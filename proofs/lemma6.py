"""Lin, Wang and Zhou, Lemma 6, for V = Phi and the values at any inputs that are 4 / (3N) apart in the sup norm.

Let U_i be the sum of the generators of degree 0 that reach x_i. Then sum r_i U_i is r_k at x_k, and at most max |r_i|
in size. With r_i = sgn c_i this is the lemma's hypothesis, for gamma = 1. With residuals it is the conclusion.
"""

from gated_unity import count, cube, ends, j, node_j, positive, unity, weights
from phi import N, d, gated, in_cube, n, node, reach, u, w, x
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import correction, reaches, share, unit

s, i, k = en.size("s"), en.size("i"), en.size("k")
X, r, largest = en.sequence("X", of=d), en.any_function("r"), en.variable("largest")
m, rows = X.length, en.upto(X.length)


def are_apart(i, k):
    return en.implies(i != k, en.some(en.upto(d), lambda axis: 3 * N * abs(X[i][axis] - X[k][axis]) >= 4))


def bounded(count, r=r, largest=largest):
    return en.every(en.upto(count), lambda i: abs(r(i)) <= largest)


def first(x):
    """The part of sum r_i U_i that the first j nodes give."""
    return en.total(en.upto(j), lambda j: share(node_j(j), X, r, N, m) * unit(x, node_j(j), s, N, n))


separated = en.every(rows, lambda i: en.every(rows, lambda k: are_apart(i, k)))
data = [d >= 1, n >= 1, separated]

# A node reaches at most one row, and so its share is that row's r_i or 0.
at_i, at_k, so_far = reaches(X[i], node, N), reaches(X[k], node, N), share(node, X, r, N, i)
claims = [en.implies(i != k, at_i == 0), en.implies(i == k, r(i) * at_i == r(k))]
pair = en.prove(claims, on=[separated, i < m, k < m, at_k == 1], using=[reach.at({x: X[a]}) for a in (i, k)])
claims = [en.implies(i <= k, so_far == 0), en.implies(i > k, so_far == r(k))]
alone = en.prove(claims, on=[separated, i <= m, k < m, at_k == 1], using=[pair])
facts = [reach.at({x: X[i]}), alone.at({k: i})]
small = en.prove(abs(so_far) <= largest, on=[separated, i <= m, bounded(i), largest >= 0], using=facts)

# Its generator of degree 0 is its weight, and the weights add up to 1.
ones = en.prove(c.chain(u, en.upto(s).map(lambda _: 1), n) == u, on=[abs(u) <= 1, n >= 1], using=[ends])
claims = [unit(x, node, s, N, n) == w, w >= 0, (w == 0) | (reaches(x, node, N) == 1)]
plain = en.prove(claims, on=data[:2], using=[ones.at({u: w}), gated, reach, positive])

here, given = {node: node_j(j)}, [*data, bounded(m), largest >= 0]
facts = [plain.at(here | {x: X[k]}), alone.at(here | {i: m})]
fits = en.prove(first(X[k]) == r(k) * weights(j, X[k]), on=[*data, k < m], using=facts)
facts = [fits.at({j: count}), unity.at({x: X[k]})]
fits = en.prove(correction(X[k], X, r, s, N, n) == r(k), on=[*data, k < m, in_cube(X[k])], using=facts)
facts = [plain.at(here), small.at(here | {i: m})]
stays = en.prove(abs(first(x)) <= largest * weights(j), on=given, using=facts)
facts = [stays.at({j: count}), unity]
stays = en.prove(abs(correction(x, X, r, s, N, n)) <= largest, on=[*given, cube], using=facts)

if __name__ == "__main__":
    en.report("Lemma 6: any values at the inputs", fits, up_to="any other Banach space")
    en.report("Lemma 6: at most the largest of them", stays, up_to="any other Banach space")
    t, inputs, space = en.variable("t"), [[en.Q(-9, 10)], [en.Q(1, 9)]], c.Phi(d=1, n=2, degree=1, steps=1)
    U = [saved(space.net(space.cardinal(row)))(t) for row in inputs]
    instance = stays.at({x: [t], X: inputs, r: lambda i: 1 - 2 * i, largest: 1, s: 1, N: 2, n: 1})
    en.report("Lemma 6: saved nets", en.prove(abs(U[0] - U[1]) <= 1, on={t: (-1, 1)}, using=[instance]))
