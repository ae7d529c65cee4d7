"""Lin, Wang and Zhou, (36): with gates of n >= 1 steps, the chains over the psi_{k,j} are a partition of unity too.

The square net f_n rises, and its error has the period 1/2. So G(u, a) + G(u, 1 - a) is exactly u.
"""

from lemma4 import bound, n, rest, u
from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import node, nodes, psis, weight

a, b, t = en.variables("a b t")
x, point, N, j = en.sequence("x"), en.sequence("node"), en.size("N"), en.size("j")
d, cube, unit = x.length, en.every(x, lambda t: abs(t) <= 1), en.box({a: (0, 1), b: (0, 1)})


def gaps(steps):
    return [p - q for p, q in zip(c.squaring(a).after(steps), c.squaring(b).after(steps), strict=True)]


def G(u, v):
    return c.gate(u, v, n)


(g, f, s), (_, next_f, next_s), scale = gaps(n), gaps(n + 1), c.squaring(a).after(n)[2]
rises = en.prove([f >= scale * abs(g), s == 0, scale > 0], on=unit.where(b <= a))
inside = en.prove([G(a, b) >= 0, G(a, b) <= 1], on=unit, using=[rises, bound.at({u: a, rest: [b]})])
halved = unit.where(abs(a - en.Q(1, 2)) == b)
period = en.prove([next_f == a - en.Q(1, 4), gaps(n + 2)[0] == 0, next_s == 0], on=halved)
period = en.prove(f == a - en.Q(1, 4), on=halved.where(n >= 1), using=[period])
adds = en.prove(G(u, a) + G(u, b) == u, on=unit.where(u >= 0, u <= 1, a + b == 1, n >= 1), using=[period])
ends = en.prove(
    [en.implies(a == 0, G(u, a) == 0), en.implies(a == 1, (G(u, a) == u) & (G(a, u) == u))],
    on=[abs(u) <= 1, n >= 1],
    using=[period.at({a: abs(u + z) / 2, b: abs(u) / 2}) for z in (a, -a)],
)


def on_a_line(count):
    return en.total(en.upto(count), lambda j: G(u, c.psi_at_node(t, j - N, N)))


box, ramp = en.box({t: (-1, 1), u: (0, 1)}), en.clamp(3 * (j - N - N * t) - 1, 0, 1)
line = en.prove(on_a_line(j) == G(u, ramp), on=box.where(n >= 1), using=[ends, adds])
line = en.prove(on_a_line(2 * N + 1) == u, on=box.where(n >= 1), using=[line.at({j: 2 * N + 1}), ends])

# A chain may as well start from 1, which makes all coordinates alike.
from_one, chain = c.chain(1, rest, n), c.chain(rest[0], rest[1:], n)
shares = [en.every(rest, lambda t: (t >= 0) & (t <= 1)), rest.length >= 1, n >= 1]
alike = en.prove([chain == from_one, chain >= 0, chain <= 1], on=shares, using=[ends, inside])


def node_j(j):
    return node(j, N, d)


def weights(count, x=x):
    return en.total(en.upto(count), lambda j: weight(x, node_j(j), N, n))


def chains(count):
    return en.total(en.upto(count), lambda j: c.chain(1, psis(x, node_j(j), N), n))


given, count = [d >= 1, n >= 1, cube], nodes(N, d).length
same = en.prove(weights(j) == chains(j), on=given, using=[alike.at({rest: psis(x, node_j(j), N)})])
ones = en.prove(chains(count) == 1, on=given, using=[line, inside])
unity = en.prove(weights(count) == 1, on=given, using=[same.at({j: count}), ones])
positive = en.prove(weight(x, point, N, n) >= 0, on=given[:2], using=[alike.at({rest: psis(x, point, N)})])

if __name__ == "__main__":
    en.report("(36): the gated psi_j sum to 1", unity)
    plane, xs = c.Phi(d=2, n=1, degree=0, steps=1), en.variables("x", 2)
    net, instance = saved(plane.net(dict.fromkeys(plane.indices, 1))), unity.at({x: xs, N: 1, n: 1})
    en.report("(36): a saved sum", en.prove(net(*xs) == 1, on=dict.fromkeys(xs, (-1, 1)), using=[instance]))
