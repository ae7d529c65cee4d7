"""The step function and the median of Lu, Shen, Yang and Zhang.

K ramps of width delta < 1 add up to j on [j, j + 1 - delta], for each whole j up to K. Their median of three numbers is
a net of depth 2 and width 14, and is within e of y if two of the numbers are.
"""

from itertools import combinations

import exactnets as en
from exactnets import constructions as c
from exactnets import relu

(x, y, e, delta), K, j = en.variables("x y e delta"), en.size("K"), en.size("j")

stairs = en.total(en.upto(K), lambda i: (relu(x - i - 1 + delta) - relu(x - i - 1)) / delta)
on_step = [delta > 0, delta < 1, j <= K, x >= j, x <= j + 1 - delta]
en.report("Step function: j on [j, j + 1 - delta]", en.prove(stairs == j, on=on_step))

values = en.variables("t", 3)
mid = sum(values) - c.gallery.max_tree(values) + c.gallery.max_tree([-t for t in values])
layers = en.architecture(mid, inputs=values)
two_near = en.any_of(p & q for p, q in combinations([abs(t - y) <= e for t in values], 2))
robust = en.prove(abs(layers.net(values) - y) <= e, on=two_near)
en.report(
    "Median: near y if two values are, at depth 2 and width 14", [robust, layers.within(depth=2, width=14)]
)
