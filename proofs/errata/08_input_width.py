"""Erratum 8 to the preprint of Lin, Wang and Zhou: d_0 = 0 in (1) and (2).

The first layer reads d inputs, so d_0 = d.
"""

from itertools import pairwise

import exactnets as en


def count(d0, widths):
    """Eq. (2)."""
    return widths[-1] + sum(before * after + after for before, after in pairwise([d0, *widths]))


# No weight or hidden bias of this net is 0, so they can be counted in its layers.
net = en.Net.from_layers([([[2]], [3]), ([[5]], [0])])
printed, repaired = count(0, net.widths), count(net.n_inputs, net.widths)

scope = f"d = L = d_1 = 1: it counts {printed} of {net.n_nonzero} parameters"
en.report("Erratum 8: counterexample to (2)", en.Evidence("computed", scope, printed != net.n_nonzero))
scope = f"same net: it counts {repaired}"
en.report("Erratum 8: repair, d_0 = d", en.Evidence("computed", scope, repaired == net.n_nonzero))
