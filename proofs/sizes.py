"""The depths and widths in Lin, Wang and Zhou's Lemma 1, Proposition 1 and Theorem 6, for any m rows in d dimensions.

Lemma 1 has widths m, 2, ..., 2, and Proposition 1 has 4dm, m, 2, ..., 2. From a teacher of depth L and width U, the
student (27) has depth O(L + log 1/eps) and width O(dm + U). Its gate of n steps errs by 4^(-n-1), so n
stands for that logarithm.
"""

import exactnets as en
from exactnets import constructions as c

(g, C, tau, margin), (L, U, n, j) = en.variables("g C tau margin"), map(en.size, "LUnj")
x, y, w = map(en.sequence, "xyw")
X = en.sequence("X", of=x.length)
m, d = X.length, x.length

# Labels that are all 0 give a constant net, which eq. (1) lays out with two units. Hence m >= 2.
f = c.shallow_interpolant(X, y, depth=L + 1, margin=margin, direction=w, at=x)
size = en.architecture(f, inputs=x)
lemma1 = en.prove([size.depth <= L + 1, size.widths[0] <= m, size.widths[j + 1] <= 2], on=m >= 2)
en.report("Lemma 1: widths m, 2, ..., 2", lemma1)

size = en.architecture(c.identity(c.spike_interpolant(X, y, tau=tau, compact=False, at=x), L), inputs=x)
widths = [size.widths[0] <= 4 * d * m, size.widths[1] <= m, size.widths[j + 2] <= 2]
en.report(
    "Proposition 1: widths 4dm, m, 2, ..., 2", en.prove([size.depth <= L + 2, *widths], on=[m >= 1, d >= 1])
)

student = c.product_student(g, X, y, tau=tau, c_star=C, steps=n, at=x)
size = en.architecture(student, inputs=x, nets={g: (L, U)})
theorem6 = size.within(depth=en.maximum(L, 2) + n + 1, width=4 * d * m + U + 21, on=m >= 1)
en.report("Theorem 6: depth <= max(L, 2) + n + 1, width <= 4dm + U + 21, for nu = 4^(-n-1)", theorem6)
