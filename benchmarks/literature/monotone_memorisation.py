"""After Mikulincer and Reichman 2022 (Size and depth of monotone neural networks), with ramps for thresholds.

Take points of Z^d with labels y_i >= 0 that respect the coordinatewise order. One ramp for each point detects
whether the input dominates it. The largest label so detected interpolates the data (our ReLU variant).
"""

import exactnets as en
from exactnets import relu

d, j = en.size("d"), en.integer("j")
X, ys = en.sequence("X", of=d), en.sequence("ys")
samples, axes = en.upto(X.length), en.upto(d)


def net(x):
    def dominates(i):
        return relu(1 - en.total(axes, lambda k: relu(X[i][k] - x[k])))

    return en.recurrence(0, lambda m, i: en.maximum(m, ys[i] * dominates(i))).over(samples)


def ordered(p, q):
    return en.implies(en.every(axes, lambda k: X[p][k] <= X[q][k]), ys[p] <= ys[q])


whole = en.every(X, lambda row: en.every(axes, lambda k: row[k] == en.floor(row[k])))
monotone = en.every(samples, lambda p: en.every(samples, lambda q: ordered(p, q)))

claim = net(X[j]) == ys[j]
on = [ys.length == X.length, whole, monotone, en.every(ys, lambda y: y >= 0), j >= 0, j < X.length]
expected = "proved"
