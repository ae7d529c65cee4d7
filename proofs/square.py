"""The square net, on which Lin, Wang and Zhou's Lemma 4 rests.

On [0, 1], after any number n of steps, 0 <= f_n(x) - x^2 <= 4^(-n-1) and f_n(x) <= x.
The net has n layers of 4 units, with weights at most 4.
"""

import exactnets as en
from exactnets import constructions as c

x, n = en.variable("x"), en.size("n")
f = c.square(x, n)

square = en.prove([f >= x**2, f - x**2 <= 4 ** (-n - 1), f <= x], on={x: (0, 1)})
en.report("Square net: 0 <= f_n - x^2 <= 4^(-n-1)", square)

size = en.architecture(f).within(depth=n, width=4, n_nonzero=13 * n + 4, max_weight=4, on=n >= 1)
en.report("Square net: depth <= n, width <= 4, weights <= 4", size)
