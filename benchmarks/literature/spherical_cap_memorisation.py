"""After Hardt and Ma 2017 (Identity matters in deep learning), memorising separated points of the sphere.

If unit vectors x_i in any dimension have |x_i - x_j|^2 >= 2 rho for i != j, then the net
sum_i y_i relu(x_i.x - 1 + rho) / rho takes the value y_j at x_j (our form, with scalar labels).
"""

import exactnets as en
from exactnets import relu

d, j, rho = en.size("d"), en.integer("j"), en.variable("rho")
X, ys = en.sequence("X", of=d), en.sequence("ys")
samples, axes = en.upto(X.length), en.upto(d)


def dot(u, v):
    return en.total(axes, lambda k: u[k] * v[k])


def net(x):
    return en.total(samples, lambda i: ys[i] * relu(dot(X[i], x) - 1 + rho) / rho)


def apart(p, q):
    return en.implies(p != q, en.total(axes, lambda k: (X[p][k] - X[q][k]) ** 2) >= 2 * rho)


on_sphere = en.every(X, lambda row: dot(row, row) == 1)
separated = en.every(samples, lambda p: en.every(samples, lambda q: apart(p, q)))

claim = net(X[j]) == ys[j]
on = [ys.length == X.length, rho > 0, on_sphere, separated, j >= 0, j < X.length]
expected = "proved"
