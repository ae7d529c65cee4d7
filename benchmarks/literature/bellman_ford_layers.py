"""After Xu et al. 2020 (What can neural networks reason about?), Bellman-Ford as message passing by ReLUs.

On n nodes with edge lengths w, a layer sets D(v) to the least of D(v) and all D(u) + w(u, v). After K layers
the value at the end of any walk of K edges is at most the first value at its start plus the walk's length.
"""

import exactnets as en
from exactnets import relu

n, K = en.size("n"), en.size("K")
w, D = en.any_function("w", inputs=2), en.any_function("D", inputs=2)
walk = en.sequence("walk")
nodes = en.upto(n)


def update(k, v):
    return en.recurrence(D(k, v), lambda m, u: m - relu(m - D(k, u) - w(u, v))).over(nodes)


layers = en.every(en.upto(K), lambda k: en.every(nodes, lambda v: D(k + 1, v) == update(k, v)))
visits_nodes = en.every(walk, lambda v: (v == en.floor(v)) & (v >= 0) & (v < n))

claim = D(K, walk[K]) <= D(0, walk[0]) + en.total(en.upto(K), lambda k: w(walk[k], walk[k + 1]))
on = [layers, walk.length == K + 1, visits_nodes]
expected = "proved"
