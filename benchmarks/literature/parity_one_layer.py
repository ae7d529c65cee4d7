"""After Rumelhart, Hinton, Williams 1986 and Daniely and Malach 2020, parity by one layer, with a typo.

With s the sum of n >= 1 bits, relu(s) + 2 sum_{k=1}^{n-1} (-1)^k relu(s - k) is their parity (our ReLU form).
The typo: the sum stops at k = n - 2.
"""

import exactnets as en
from exactnets import relu

bits = en.sequence("bits")
n = bits.length
s = en.total(bits, lambda b: b)
net = relu(s) + 2 * en.total(en.upto(n - 2), lambda k: en.power(-1, k + 1) * relu(s - k - 1))

claim = net == s - 2 * en.floor(s / 2)
on = [n >= 3, en.every(bits, lambda b: (b == 0) | (b == 1))]
expected = "refuted"
