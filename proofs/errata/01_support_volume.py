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
admissible = [target.at({x: x_i}) for (x_i,) in X] == y and en.lp_norm(target, 1, on=interval) >= 1
allowed = tau < min(2 * c.separation_radius(X) / 3, Q(2, 3) * Q(1, 2) / sum(y))

net = c.spike_interpolant(X, y, tau=tau, compact=False)(x)
norm, distance = en.lp_norm(net, 1, on=interval), en.lp_norm(target - net, 1, on=interval)
fails = admissible and allowed and norm > 3 * tau / 2 and distance < Q(1, 2)
scope = f"norm {norm} > {3 * tau / 2}; distance {distance} < 1/2"
en.report("Erratum 1: counterexample to (33)", en.Evidence("computed", scope, fails))

net = c.thin_interpolant(X, y, norm=Q(1, 2), p=1)
distance = en.lp_norm(target - net(x), 1, on=interval)
holds = en.lp_norm(net(x), 1, on=interval) <= 3 * net.bumps.tau and distance >= Q(1, 2)
scope = f"same data; tau = {net.bumps.tau}; distance {distance} >= 1/2"
en.report("Erratum 1: repair, prefactor 1/3", en.Evidence("computed", scope, holds))

(tau,), z = en.variables("tau"), en.sequence("z")
spike, outside = c.spike(z, tau), en.some(z, lambda t: abs(t) >= 3 * tau / 2)
support = en.prove([spike <= 1, en.implies(outside, spike == 0)], on=tau > 0)
en.report("Erratum 1: repair, N_tau <= 1, and 0 off a cube of side 3 tau", support)
