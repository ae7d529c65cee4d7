"""Lin, Wang and Zhou, Theorem 6.

Let a teacher have the value g at x, with |g| <= C, and let the rows be 3 tau apart in the sup norm. The student (27) is
f = sum y_i N_i + C G_n(g / C, 1 - sum N_i), with N_i the bump at x_i, and the gate errs by nu = 4^(-n-1). Then
(21) f(x_j) = y_j. Off the cubes of side 3 tau around the rows, |f - g| <= C nu, and on that of row j it is at most
|y_j| + C more. So (22) ||f - g|| <= eps for small tau and nu.
"""

from saving import saved

import exactnets as en
from exactnets import constructions as c

Q, (u, v, g, C, tau), d, n = en.Q, en.variables("u v g C tau"), en.size("d"), en.size("n")
X, x, y = en.sequence("X", of=d), en.sequence("x"), en.sequence("y")


def near(p, q, reach, d):
    return en.every(en.upto(d), lambda k: abs(p[k] - q[k]) < reach)


def learns(f, g, x, X, y, m, d, n, C, tau):
    rows, axes, error = en.upto(m), en.upto(d), C * en.power(4, -n - 1)
    return [
        en.every(rows, lambda j: en.implies(en.every(axes, lambda k: x[k] == X[j][k]), f == y[j])),
        en.implies(en.every(rows, lambda j: ~near(x, X[j], 3 * tau / 2, d)), abs(f - g) <= error),
        en.every(
            rows, lambda j: en.implies(near(x, X[j], 3 * tau / 2, d), abs(f - g) <= abs(y[j]) + C + error)
        ),
    ]


G = c.gate(u, v, n)
lemma4 = en.prove([abs(G - u * v) <= 4 ** (-n - 1), en.implies(v == 0, G == 0)], on={u: (-1, 1), v: (0, 1)})
gated = C * c.gate(g / C, v, n)
claims = [en.implies(v == 0, gated == 0), abs(gated - g * v) <= C * 4 ** (-n - 1)]
gate = en.prove(claims, on=[C > 0, abs(g) <= C, v >= 0, v <= 1], using=[lemma4])
en.report("Theorem 6: the gate in (29), and (30) with C nu", gate)

f = c.product_student(g, X, y, tau=tau, c_star=C, steps=n, at=x)
apart = en.every(en.upto(X.length), lambda j: en.every(en.upto(j), lambda i: ~near(X[i], X[j], 3 * tau, d)))
claims = learns(f, g, x, X, y, X.length, d, n, C, tau)
theorem6 = en.prove(claims, on=[tau > 0, apart, C > 0, abs(g) <= C], using=[gate])
en.report("Theorem 6: (21), and (22) pointwise", theorem6, up_to="the measure of a union of cubes")

teacher = en.Net.from_expr(abs(u - v) - en.relu(u + 2 * v - Q(1, 2)) / 3, inputs=[u, v])
rows, labels, xs, square = (
    [[0, 0], [Q(1, 2), Q(-1, 4)], [-1, 1]],
    [2, -3, 1],
    [u, v],
    {u: (-1, 1), v: (-1, 1)},
)
student = saved(c.product_student(teacher, rows, labels, tau=Q(1, 8), c_star=2, steps=5))
instance = theorem6.at({g: teacher(xs), x: xs, X: rows, y: labels, d: 2, n: 5, C: 2, tau: Q(1, 8)})
claims = learns(student(xs), teacher(xs), xs, rows, labels, 3, 2, 5, 2, Q(1, 8))
bounded = en.prove(abs(teacher(xs)) <= 2, on=square)
en.report("Theorem 6: a saved student", en.prove(claims, on=square, using=[instance, bounded.at({})]))

# For listed nets the checker also takes the last step, to the norm.
options = {"eps": Q(1, 1000), "on": [(-1, 1)] * 2}
students = [
    en.deepen(teacher, rows, labels, method=way, **options) for way in ("product", "residual", "slab")
]
en.report("Theorem 6: (22) for the three students of en.deepen", students)
size = en.architecture(students[0].net).within(depth=3, width=2 * 2 * (3 + 1) + teacher.width)
en.report("Theorem 6: depth <= max(L, 2) + 1, width <= 2d(m + 1) + U", size)
