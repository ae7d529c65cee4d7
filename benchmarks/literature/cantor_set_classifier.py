"""After Malach and Shalev-Shwartz 2019 (Is deeper better only when shallow is good?), for the Cantor set.

Let x lie at relative position t in one of the 2^n intervals of level n of the Cantor set. Then n + 1 layers
of the fold 3 min(x, 1 - x) give a value above 1 exactly if t is in the open middle third (our net).
"""

import exactnets as en
from exactnets import Q, relu


def fold(s):
    return 3 * relu(s) - 6 * relu(s - Q(1, 2))


t, bits = en.variable("t"), en.sequence("bits")
n = bits.length
x = en.total(en.upto(n), lambda i: 2 * bits[i] / 3 ** (i + 1)) + t / 3**n
out = en.recurrence(x, fold).after(n + 1)
gap = (Q(1, 3) < t) & (t < Q(2, 3))

claim = en.implies(gap, out > 1) & en.implies(out > 1, gap)
on = [en.every(bits, lambda b: (b == 0) | (b == 1)), t >= 0, t <= 1]
expected = "proved"
