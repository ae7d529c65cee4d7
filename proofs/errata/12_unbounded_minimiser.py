"""Erratum 12 to the preprint of Lin, Wang and Zhou: "an arbitrary global minimum" in (14), (16) and (18).

Let the target and the noise be 0, and the inputs uniform on [0, 1]. With probability 2^-m none exceeds 1/2.
Then K relu(x - 1/2) is a minimiser for every K, and its risk has no bound. Truncating the teacher gives one.
"""

import exactnets as en

Q = en.Q
x, K, M = en.variables("x K M")
unit, net = en.box({x: (0, 1)}), K * en.relu(x - Q(1, 2))

fails = [en.implies(x <= Q(1, 2), net == 0), en.integral(net**2, on=unit) == K**2 / 24]
en.report("Erratum 12: counterexample to (14)", en.prove(fails))
en.report("Erratum 12: repair, truncate at 1", en.prove(en.integral(en.clamp(net, -1, 1) ** 2, on=unit) <= 1))

value, target = en.variables("g f")
error = abs(en.clamp(value, -M, M) - target)
claims = [error <= abs(value - target), error <= 2 * M]
en.report(
    "Erratum 12: repair, truncation bounds the error and never adds to it",
    en.prove(claims, on=abs(target) <= M),
)
