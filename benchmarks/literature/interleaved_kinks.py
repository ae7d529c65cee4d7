"""Zhang, Bengio, Hardt, Recht, Vinyals 2017 (Rethinking generalization), the lemma on finite samples.

If b_1 < x_1 < b_2 < ... < b_n < x_n, the matrix relu(x_i - b_j) has full rank: a net with kinks at the b_j
that vanishes at every x_i has only zero weights.
"""

import exactnets as en
from exactnets import relu

xs, bs, ws = en.sequence("xs"), en.sequence("bs"), en.sequence("ws")
n = xs.length


def net(t):
    return en.total(en.upto(n), lambda j: ws[j] * relu(t - bs[j]))


interleaved = [
    en.every(en.upto(n), lambda i: bs[i] < xs[i]),
    en.every(en.upto(n - 1), lambda i: xs[i] < bs[i + 1]),
]

claim = en.implies(en.every(xs, lambda t: net(t) == 0), en.every(ws, lambda w: w == 0))
on = [n >= 1, bs.length == n, ws.length == n, *interleaved]
expected = "proved"
