"""Erratum 5 to the preprint of Lin, Wang and Zhou: (39) and Lemma 7 (i), (ii).

sgn is defined as 0 on negative numbers, where the proof uses -1.
"""

import exactnets as en
from exactnets import constructions as c

(x,) = en.variables("x")
interval = en.box({x: (-1, 1)})
X, weights = [[-1], [1]], [-1, -1]


def norm_and_value(g):
    net = en.Net.from_expr(g, inputs=[x])
    value = sum(weight * net(row) for weight, row in zip(weights, X, strict=True))
    return en.maximize(abs(net(x)), on=interval).value, value


wanted = 1, sum(map(abs, weights))
norm, value = norm_and_value(c.signed_cones([x], X, weights, printed=True))
scope = f"sup |g_w| = {norm}, not {wanted[0]}; w(g_w) = {value}, not {wanted[1]}"
en.report(
    "Erratum 5: counterexample to Lemma 7", en.Evidence("computed", scope, norm < 1 and value < wanted[1])
)

norm, value = norm_and_value(c.signed_cones([x], X, weights))
scope = f"same data: sup |g_w| = {norm}; w(g_w) = {value}"
en.report("Erratum 5: repair, sgn = -1", en.Evidence("computed", scope, (norm, value) == wanted))
