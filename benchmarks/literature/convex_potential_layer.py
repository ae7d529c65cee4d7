"""After Meunier, Delattre, Araujo, Allauzen 2022 (A dynamical system perspective for Lipschitz networks).

The residual layer x -> x - h w relu(w.x + b) of one hidden unit is 1-Lipschitz in the Euclidean norm, in
every dimension, if 0 <= h <= 2 / |w|^2.
"""

import exactnets as en
from exactnets import relu

b, h = en.variables("b h")
xs, ys, ws = en.sequence("xs"), en.sequence("ys"), en.sequence("ws")
axes = en.upto(ws.length)


def layer(v, i):
    return v[i] - h * ws[i] * relu(en.total(axes, lambda k: ws[k] * v[k]) + b)


before = en.total(axes, lambda i: (xs[i] - ys[i]) ** 2)
after = en.total(axes, lambda i: (layer(xs, i) - layer(ys, i)) ** 2)

claim = after <= before
on = [xs.length == ws.length, ys.length == ws.length, h >= 0, h * en.total(ws, lambda w: w**2) <= 2]
expected = "proved"
