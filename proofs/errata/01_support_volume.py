"""Erratum 1 to the preprint of Lin, Wang and Zhou: the proof of Proposition 1, and (33).

A bump's support has volume (3 tau)^d, not (3 tau / 2)^d, so the prefactor in (33) is 1/3, not 2/3.
The proposition stands. Here d = p = c = 1.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
(x,) = en.variables("x")
interval = en.box({x: (-1, 1)})
X, y, tau = [[0], [1]], [1, 0], Q(1, 4)
target = c.trapezoid(x, Q(-1, 4), Q(1, 4), Q(1, 2))
assert tau < min(2 * c.separation_radius(X) / 3, Q(2, 3) * Q(1, 2) / sum(y))


def norm(f):
    return en.integral(abs(f), on=interval)


admissible = [*(target.subs({x: x_i}) == y_i for (x_i,), y_i in zip(X, y, strict=True)), norm(target) >= 1]
net = c.spike_interpolant(X, y, tau=tau, compact=False)(x)
values = [norm(net) == Q(5, 8), norm(target - net) == Q(3, 8)]
fails = [*admissible, norm(net) > 3 * tau / 2, norm(target - net) < Q(1, 2)]
en.report("Erratum 1: counterexample to (33)", en.prove([*fails, *values]))

net = c.thin_interpolant(X, y, norm=Q(1, 2), p=1)
holds = [norm(net(x)) <= 3 * net.bumps.tau, norm(target - net(x)) >= Q(1, 2)]
en.report("Erratum 1: repair, prefactor 1/3", en.prove(holds))

(tau,), z = en.variables("tau"), en.sequence("z")
spike, outside = c.spike(z, tau), en.some(z, lambda t: abs(t) >= 3 * tau / 2)
support = en.prove([spike <= 1, en.implies(outside, spike == 0)], on=tau > 0)
en.report("Erratum 1: repair, N_tau <= 1, and 0 off a cube of side 3 tau", support)
