"""Lin, Wang and Zhou, Theorem 6.

Any teacher g has a deeper student f with (21) f(x_i) = y_i and (22) ||f - g|| <= eps. That of (27) is
f = sum y_i N_i + C* G_n(g / C*, 1 - sum N_i), with N_i the bump at x_i.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
u, v, c_star = en.variables("u v C")
n = en.size("n")

# At an input the gate's second factor is 0, so f is the label, whatever u = g / C* is.
vanishes = en.prove(c.gate(u, 0, n) == 0, on=en.box({u: (-1, 1)}))
en.report("Theorem 6, (29): G_n(u, 0) = 0", vanishes)

gap, nu = abs(c_star * (u * v - c.gate(u, v, n))), 4 ** (-n - 1)
square = en.box({u: (-1, 1), v: (-1, 1)}).where(c_star > 0)
en.report("Theorem 6, (30) with C* nu", en.prove(gap <= c_star * nu, on=square))

line = en.Net.from_layers([([[1]], [0])])
ridge = en.Net.from_expr(abs(u - v) - en.relu(u + 2 * v - Q(1, 2)) / 3, inputs=[u, v])
CASES = [
    (line, [[Q(-1, 2)], [Q(1, 2)]], [1, -1]),
    (ridge, [[0, 0], [Q(1, 2), Q(-1, 4)], [-1, 1]], [2, -3, 1]),
]
eps = Q(1, 1000)

checks = []
for method in ("product", "residual", "slab"):
    students = [en.deepen(g, X, y, eps=eps, method=method, on=[(-1, 1)] * g.n_inputs) for g, X, y in CASES]
    en.report(f"Theorem 6, (21) and (22), {method} student, eps = {eps}", students)
    distance = en.lp_norm(students[0].net(u) - line(u), 2, on=en.box({u: (-1, 1)}), measure="uniform")
    checks.append(distance <= students[0].bound)
en.report(
    "Theorem 6, exact distance <= certified bound", en.Evidence("computed", "3 listed nets only", all(checks))
)

sizes = []
for g, X, y in CASES:
    student = en.architecture(en.deepen(g, X, y, eps=eps).net)
    sizes.append(student.within(depth=max(g.depth, 2) + 1, width=2 * g.n_inputs * (len(X) + 1) + g.width))
en.report("Theorem 6, depth <= max(L, 2) + 1, width <= 2d(m + 1) + U", sizes)
