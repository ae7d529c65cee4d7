"""After Bailey and Telgarsky 2018 (Size-noise tradeoffs in generative networks), the space-filling sawtooth.
For all s, the graph of g_(s+1) passes each point (u, v) of [0, 1) x [0, 1] at height v, within 2^-s of u.
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


u, v = en.variables("u v")
s = en.size("s")
x = (en.floor(2**s * u) + v / 2) / 2**s

claim = (en.recurrence(x, tooth).after(s + 1) == v) & (abs(x - u) <= 2 ** (-s)) & (x >= 0) & (x <= 1)
on = [u >= 0, u < 1, v >= 0, v <= 1]
expected = "proved"
