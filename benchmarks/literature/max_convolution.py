"""After Beck, Jentzen, Kuckuck 2022 (Full error analysis for the training of deep neural networks), d = 1.

For L-Lipschitz f and any nodes, the largest of the cones f(z) - L |x - z| lies below f(x), and by no more
than 2 L r if some node z is within r of x.
"""

import exactnets as en
from exactnets import relu


def larger(a, b):
    return relu(a - b) + relu(b) - relu(-b)


def net(f, L, nodes, x):
    return en.tree(larger, nodes.map(lambda z: f(z) - L * (relu(x - z) + relu(z - x))))


x, L, r = en.variables("x L r")
f, nodes = en.any_function("f"), en.sequence("nodes")
lipschitz = en.for_all(lambda s, t: abs(f(s) - f(t)) <= L * abs(s - t))
gap = f(x) - net(f, L, nodes, x)

claim = (gap >= 0) & (gap <= 2 * L * r)
on = [lipschitz, L >= 0, nodes.length >= 1, en.some(nodes, lambda z: abs(x - z) <= r)]
expected = "proved"
