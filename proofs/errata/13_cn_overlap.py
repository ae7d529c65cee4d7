"""Remark 13 on the preprint of Lin, Wang and Zhou: the CN net of Section V.

Its plateaus have half-width m^-5 whatever the data. It interpolates if the inputs are at least m^-5 + tau
apart in the sup norm. The paper uses it in experiments, and states no theorem for all data.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
X, y, tau = [[0], [Q(1, 32)]], [1, 1], Q("1e-10")

value = c.cn_net(X, y, tau=tau, allow_overlap=True)(0)
scope = f"inputs 0 and 1/32: CN(0) = {value}, and the label is {y[0]}"
en.report("Remark 13: CN misses inputs that are too close", en.Evidence("computed", scope, value != y[0]))

apart = [[0], [Q(1, 32) + tau]]
cases = [(c.cn_net(apart, y, tau=tau), apart), (c.spike_interpolant(X, y), X)]
holds = all([net(row) for row in rows] == y for net, rows in cases)
scope = "CN fits once the second input moves by tau; (32) fits the same data"
en.report("Remark 13: CN fits if delta >= m^-5 + tau", en.Evidence("computed", scope, holds))

(half, tau), z = en.variables("half tau"), en.sequence("z")
positive = en.box().where(half > 0, tau > 0)
far = en.some(z, lambda t: abs(t) >= half + tau)
vanishes = en.prove(en.implies(far, c.bump(z, -half, half, tau) == 0), on=positive)
en.report("Remark 13: a bump is 0 from that distance on", vanishes)
