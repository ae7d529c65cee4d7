"""The square net, on which Lin, Wang and Zhou's Lemma 4 rests.

On [0, 1], after any number n of steps, 0 <= f_n(x) - x^2 <= 4^(-n-1) and f_n(x) <= x.
"""

import exactnets as en
from exactnets import constructions as c

x, n = en.variable("x"), en.size("n")
f = c.square(x, n)

square = en.prove([f >= x**2, f - x**2 <= 4 ** (-n - 1), f <= x], on={x: (0, 1)})
en.report("Square net: 0 <= f_n - x^2 <= 4^(-n-1)", square)
