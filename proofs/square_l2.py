"""The square net's error in the mean.

On [0, 1], after any number n of steps, f_n - x^2 has the L^1 norm 4^-n / 6 and the squared L^2 norm 16^-n / 30.
"""

import exactnets as en
from exactnets import constructions as c

x, n = en.variable("x"), en.size("n")
error, unit = c.square(x, n) - x**2, en.box({x: (0, 1)})

en.report("Square net: L1 error 4^-n / 6", en.prove(en.lp_norm(error, 1, on=unit) == 4**-n / 6))
en.report(
    "Square net: squared L2 error 16^-n / 30", en.prove(en.lp_norm(error, 2, on=unit) ** 2 == 16**-n / 30)
)
