"""After Miller and Hardt 2019 (Stable recurrent models), the truncation lemma at width 1, with a typo.

For h <- relu(w h + u x) from 0, with |w| <= lam < 1 and inputs at most B in size, reading only the last k
inputs changes the state by at most lam^k |u| B / (1 - lam). The typo: the exponent is k + 1.
"""

import exactnets as en
from exactnets import relu

w, u, lam, B = en.variables("w u lam B")
k, xs = en.size("k"), en.sequence("xs")
T = xs.length
rnn = en.recurrence(0, lambda h, x: relu(w * h + u * x))

claim = abs(rnn.over(xs) - rnn.over(xs[T - k : T])) <= lam ** (k + 1) * abs(u) * B / (1 - lam)
on = [abs(w) <= lam, lam < 1, B >= 0, en.every(xs, lambda x: abs(x) <= B), k >= 1, k <= T]
expected = "refuted"
