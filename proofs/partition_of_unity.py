"""Lin, Wang and Zhou, (37): the products of the psi_{k,j} are a partition of unity.

For every N and d, the sum over j in {-N, ..., N}^d of the product of psi(3 (N x_k - j_k)) is 1 on [-1, 1]^d.
The paper's nodes j >= 0 cover [0, 1]^d alone.
"""

from saving import saved

import exactnets as en
from exactnets import constructions as c
from exactnets.constructions.phi import node, nodes, psis

t, x, N = en.variable("t"), en.sequence("x"), en.size("N")
d, cube = x.length, en.every(x, lambda t: abs(t) <= 1)

line = en.prove(en.total(en.upto(2 * N + 1), lambda j: c.psi_at_node(t, j - N, N)) == 1, on={t: (-1, 1)})
products = en.total(nodes(N, d), lambda j: en.product_of(psis(x, node(j, N, d), N)))
unity = en.prove(products == 1, on=cube, using=[line])

if __name__ == "__main__":
    en.report("(37): a partition of unity", unity)
    space = c.Phi(d=1, n=5, degree=0, steps=0)
    net = saved(space.net(dict.fromkeys(space.indices, 1)))
    en.report("(37): a saved net is that sum", en.prove(net(t) == products.subs({x: [t], N: space.n})))
