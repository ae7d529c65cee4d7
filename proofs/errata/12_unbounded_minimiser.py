"""Erratum 12 to the preprint of Lin, Wang and Zhou: "an arbitrary global minimum" in (14), (16) and (18).

Let the target and the noise be 0, and the inputs uniform on [0, 1]. With probability 2^-m none exceeds 1/2.
Then K relu(x - 1/2) is a minimiser for every K, and its risk has no bound. Truncating the teacher gives one.
"""

import exactnets as en

Q = en.Q
x, M = en.variables("x M")
unit = en.box({x: (0, 1)})
X, sizes = [[Q(1, 8)], [Q(1, 3)], [Q(1, 2)]], (1, 10, 1000)

nets = [en.Net.from_expr(k * en.relu(x - Q(1, 2)), inputs=[x]) for k in sizes]
risks = [en.integrate(net(x) ** 2, on=unit) for net in nets]
fails = not any(net(row) for net in nets for row in X) and risks == [Q(k**2, 24) for k in sizes]
scope = f"training error 0, and risks {', '.join(map(str, risks))} for K = 1, 10, 1000"
en.report("Erratum 12: counterexample to (14)", en.Evidence("computed", scope, fails))

risks = [en.integrate(en.clamp(net(x), -1, 1) ** 2, on=unit) for net in nets]
scope = f"same nets: risks {', '.join(map(str, risks))}, each at most 1"
en.report("Erratum 12: repair, truncate at 1", en.Evidence("computed", scope, max(risks) <= 1))

value, target = en.variables("g f")
error = abs(en.clamp(value, -M, M) - target)
claims = [error <= abs(value - target), error <= 2 * M]
en.report(
    "Erratum 12: repair, truncation bounds the error and never adds to it",
    en.prove(claims, on=abs(target) <= M),
)
