"""After Liu, Ash, Goel, Krishnamurthy, Zhang 2023 (Transformers learn shortcuts to automata), one wall.

The walk h <- relu(h + x) from 0 needs no recurrence: its last state is the sum of all the moves less the
least of the prefix sums, the empty one included.
"""

import exactnets as en
from exactnets import relu

xs = en.sequence("xs")
T = xs.length


def prefix(t):
    return en.total(en.upto(t), lambda i: xs[i])


walk = en.recurrence(0, lambda h, x: relu(h + x)).over(xs)
lowest = en.recurrence(0, lambda m, t: en.minimum(m, prefix(t + 1))).over(en.upto(T))

claim = walk == prefix(T) - lowest
on = []
expected = "proved"
