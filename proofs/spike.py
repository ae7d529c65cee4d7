"""Lin, Wang and Zhou, (26).

For tau > 0, N_tau(z) is 1 for z in [-tau, tau]^d and 0 for z off [-3 tau / 2, 3 tau / 2]^d.
The paper takes z = x - x_i.
"""

import exactnets as en
from exactnets import constructions as c

(tau,) = en.variables("tau")
z = en.sequence("z")
spike = c.spike(z, tau)

claims = [
    en.implies(en.every(z, lambda t: (-tau <= t) & (t <= tau)), spike == 1),
    en.implies(en.some(z, lambda t: (t < -3 * tau / 2) | (t > 3 * tau / 2)), spike == 0),
]
en.report("Lemma 3: (26), for all tau > 0", en.prove(claims, on=tau > 0))
