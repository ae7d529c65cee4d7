"""Yarotsky's square net f_n, beyond its error bound.

The error 4^(-n-1) is attained. The net is (2 - 2^-n)-Lipschitz on [0, 1], as Guehring, Kutyniok and Petersen need.
Two of them give the Taylor polynomial of the cosine, after Elbraechter, Perekrestenko, Grohs and Boelcskei.
"""

import exactnets as en
from exactnets import constructions as c

(x, y), n = en.variables("x y"), en.size("n")
f, unit = c.square(x, n), en.box({x: (0, 1)})

sharp = en.prove(f - x**2 == 4 ** (-n - 1), on=unit.where(2 ** (n + 1) * x == 1))
en.report("Square net: the error 4^(-n-1) is attained", sharp)

# Step n + 1 subtracts a sawtooth of slope 2^(n+1), scaled by 4^(-n-1).
(saw, _, scale), (other, _, _) = c.squaring(x).after(n), c.squaring(y).after(n)
both = unit & en.box({y: (0, 1)})
teeth = en.prove([scale == 4**-n, 4**-n * abs(saw - other) <= 2**-n * abs(x - y)], on=both)
lipschitz = en.prove(abs(f - c.square(y, n)) <= (2 - 2**-n) * abs(x - y), on=both, using=[teeth])
en.report("Square net: (2 - 2^-n)-Lipschitz", lipschitz)

cosine = en.prove(abs(1 - f / 2 + c.square(f, n) / 24 - en.cos(x)) <= en.Q(1, 720) + 4 ** (-n - 1), on=unit)
en.report("Cosine net: error at most 1/720 + 4^(-n-1) on [0, 1]", cosine)
