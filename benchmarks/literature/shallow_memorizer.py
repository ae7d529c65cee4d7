"""After Shen, Yang, Zhang 2019 (Nonlinear approximation via compositions), fitting with one hidden layer.

For all n and x_0 < ... < x_n, a net with one hidden layer and kinks at the x_i takes any given values y_j.
"""

import exactnets as en
from exactnets import relu


def net(t, xs, ys, n):
    def piece(i):
        slope = (ys[i + 1] - ys[i]) / (xs[i + 1] - xs[i])
        return slope * (relu(t - xs[i]) - relu(t - xs[i + 1]))

    return ys[0] + en.total(en.upto(n), piece)


xs, ys = en.sequence("xs"), en.sequence("ys")
n, j = en.size("n"), en.integer("j")
increasing = en.every(en.upto(n), lambda i: xs[i] < xs[i + 1])

claim = net(xs[j], xs, ys, n) == ys[j]
on = [xs.length == n + 1, ys.length == n + 1, increasing, j >= 0, j <= n]
expected = "proved"
