"""After Du, Hu, Lee 2018 (Algorithmic regularization in learning deep homogeneous models), one discrete step.

For a unit a relu(w.x), any sample and any derivatives r_i of the loss, a gradient step of size eta changes
|w|^2 - a^2 only in second order: by eta^2 (|grad_w|^2 - grad_a^2). Any subgradient s_i of the ReLU will do.
"""

import exactnets as en
from exactnets import relu

a, eta = en.variables("a eta")
d = en.size("d")
X, ws, rs, ss = en.sequence("X", of=d), en.sequence("ws"), en.sequence("rs"), en.sequence("ss")
samples, axes = en.upto(X.length), en.upto(d)


def pre(i):
    return en.total(axes, lambda k: ws[k] * X[i][k])


def grad_w(k):
    return en.total(samples, lambda i: rs[i] * a * ss[i] * X[i][k])


def subgradient(s, z):
    return (s >= 0) & (s <= 1) & en.implies(z > 0, s == 1) & en.implies(z < 0, s == 0)


grad_a = en.total(samples, lambda i: rs[i] * relu(pre(i)))
before = en.total(axes, lambda k: ws[k] ** 2) - a**2
after = en.total(axes, lambda k: (ws[k] - eta * grad_w(k)) ** 2) - (a - eta * grad_a) ** 2

claim = after - before == eta**2 * (en.total(axes, lambda k: grad_w(k) ** 2) - grad_a**2)
on = [
    ws.length == d,
    rs.length == X.length,
    ss.length == X.length,
    en.every(samples, lambda i: subgradient(ss[i], pre(i))),
]
expected = "proved"
