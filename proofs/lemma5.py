"""Lin, Wang and Zhou, Lemma 5, for all d, N, n and s, with the nodes j = -N, ..., N.

Here f is the target's value at x. Let the polynomial P_j be within R of it if x is within 2 / (3N) of node j.
By Taylor's theorem R is of the order N^-r. If the coefficients of each P_j add up to at most A in size, and s gates
err by at most nu, the net errs by at most E = R + 2^d A nu.
"""

from functools import partial

from gated_unity import count, cube, j, node_j, positive, unity, weights
from phi import N, are_axes, axes, d, error, gated, is_near, local, n, node, reach, w, x
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import combination, element, factors, reaches

f, R, A, nu, t = en.variables("f R A nu t")
s, b, coefficient = en.size("s"), en.any_function("b"), en.any_function("c", 2)
monomials = en.sequence("monomials", of=s)
terms, E = en.upto(monomials.length), R + 2**d * A * nu
sizes = [d >= 1, n >= 1, en.every(monomials, are_axes), s * error <= nu, nu >= 0, A >= 0]


def polynomial(x, b):
    return en.total(terms, lambda a: b(a) * en.product_of(factors(x, monomials[a])))


def norm(b):
    return en.total(terms, lambda a: abs(b(a)))


def is_close(x, f, node, b):
    return en.implies(is_near(x, node), abs(f - polynomial(x, b)) <= R) & (norm(b) <= A)


def remainders(x, f, count=count):
    return en.every(en.upto(count), lambda j: is_close(x, f, node_j(j), partial(coefficient, j)))


def reaching(count):
    return en.total(en.upto(count), lambda j: reaches(x, node_j(j), N))


# One node, by induction on the monomials.
own, last = combination(x, node, b, monomials, N, n), local.at({axes: monomials[monomials.length]})
claims = [abs(own - w * polynomial(x, b)) <= nu * norm(b), en.implies(w == 0, own == 0)]
facts = [en.prove(claims, on=[cube, *sizes], using=[last]), reach, gated, positive]
claim = abs(f * w - own) <= R * w + A * nu * reaches(x, node, N)
one = en.prove(claim, on=[cube, *sizes, is_close(x, f, node, b)], using=facts)

# At most 2^d nodes reach x.
two = en.total(en.upto(2 * N + 1), lambda j: -en.floor(-c.psi_at_node(t, j - N, N)))
two = en.prove([two >= 0, two <= 2], on={t: (-1, 1)})
few = en.prove([reaching(count) >= 0, reaching(count) <= 2**d], on=cube, using=[two])

# The first j nodes, and then all.
first = en.total(en.upto(j), lambda j: combination(x, node_j(j), partial(coefficient, j), monomials, N, n))
claim, here = abs(f * weights(j) - first) <= R * weights(j) + A * nu * reaching(j), {node: node_j(j)}
summed = en.prove(
    claim, on=[cube, *sizes, remainders(x, f, j)], using=[one.at(here | {b: partial(coefficient, j)})]
)
claim = abs(f - element(x, coefficient, monomials, N, n)) <= E
lemma5 = en.prove(claim, on=[cube, *sizes, remainders(x, f)], using=[summed.at({j: count}), unity, few])


def values(fit, point, target):
    space, errors = fit.space, fit.errors
    known = dict(zip((coefficient, monomials), space.tables(fit.coefficients), strict=True))
    known |= {R: errors["remainder"], A: errors["gates"] / (2**space.d * space.nu), nu: space.nu}
    return known | {x: point, f: target, N: space.n, n: space.steps, s: space.degree}


if __name__ == "__main__":
    en.report("Lemma 5: (38), any smoothness", lemma5, up_to="Taylor's theorem")
    u, v = point = en.variables("x", 2)
    fit = c.taylor_net(u * v, point, n=1, degree=1, steps=3)
    claim, square = abs(saved(fit.net)(u, v) - u * v) <= fit.bound, dict.fromkeys(point, (-1, 1))
    instance = lemma5.at(values(fit, point, u * v))
    en.report("Lemma 5: a saved net, for x1 x2", en.prove(claim, on=square, using=[instance]))
