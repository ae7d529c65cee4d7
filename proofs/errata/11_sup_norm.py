"""Remark 11 on the preprint of Lin, Wang and Zhou: the display after (28).

Bumps are cubes, so it takes a sup-norm distance of 3 tau to keep them apart. The paper's hypothesis
tau < 2q / (3 sqrt d) supplies that. The centres below, which are that far apart in the Euclidean norm alone,
violate the hypothesis, and show why it has the factor sqrt d.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
xs = en.variables("x", 3)
X = [[0, 0, 0], [Q(1, 2)] * 3]


def cover(tau):
    return en.Net.from_expr(sum(c.spike([x - z for x, z in zip(xs, row, strict=True)], tau) for row in X), xs)


tau = Q(1, 4)
distance, midway = 2 * c.separation_radius(X), cover(tau)([tau] * 3)
scope = f"d = 3: centres {distance} > {3 * tau} apart, and the bumps sum to {midway}"
overlap = bool(distance > 3 * tau) and midway > 1
en.report("Remark 11: bumps overlap without the hypothesis on tau", en.Evidence("computed", scope, overlap))
en.report("Remark 11: tau = delta / 3, same centres", en.prove(cover(Q(1, 2) / 3)(xs) <= 1))

# In the coordinate where two centres a and b differ most, every point is outside one of the supports.
t, a, b, tau = en.variables("t a b tau")
outside = (abs(t - a) >= 3 * tau / 2) | (abs(t - b) >= 3 * tau / 2)
en.report("Remark 11: one coordinate keeps supports apart", en.prove(outside, on=abs(a - b) >= 3 * tau))
