"""Remark 10 on the preprint of Lin, Wang and Zhou: (31) and the end of the proof of Theorem 6.

They bound h_D - f, where (22) needs g - f, and drop the distortion D. A bound on g - f must grow with
Y = max |y_i|: it is D (2^(d/p) C* nu + (C* + Y) (m (3 tau)^d)^(1/p)). The paper prints no bound on g - f,
so the instance below contradicts nothing in it. Here d = D = 1 and p = 2.
"""

import exactnets as en
from exactnets import constructions as c

Q = en.Q
(x,) = en.variables("x")
g, c_star, eps = en.Net.from_layers([([[0]], [0])]), 1, Q(1, 2)
X, y = [[Q(-1, 2)], [Q(1, 2)]], [4, 4]
tau = min(2 * c.separation_radius(X) / 3, eps**2 / len(X))

f = c.product_student(g, X, y, tau=tau, c_star=c_star, steps=c.product_steps(2, eps))
squared_error = en.integral((f(x) - g(x)) ** 2, on={x: (-1, 1)})

for_h = (en.sqrt(2) + 2 * c_star * en.sqrt(3)) * eps
en.report("Remark 10: the constant of (31) does not bound g - f", en.prove(squared_error > for_h**2))

for_g = en.sqrt(2) * c_star * eps + (c_star + max(y)) * en.sqrt(len(X) * 3 * tau)
en.report("Remark 10: the bound on g - f with C* + Y", en.prove(squared_error <= for_g**2))

student = en.deepen(g, X, y, eps=eps, c_star=c_star, on=[(-1, 1)])
en.report("Remark 10: (22) for the uniform distribution, same data", student)
