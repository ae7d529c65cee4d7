"""After Safran, Reichman, Valiant 2024 (How many neurons does it take to approximate the maximum?).

For all d, a net with two hidden layers returns the largest of d numbers in [0, 1], provided that it leads
all the others by at least 1 / alpha.
"""

import exactnets as en
from exactnets import relu


def net(xs, alpha):
    return en.total(xs, lambda a: relu(relu(a) - en.total(xs, lambda b: relu(alpha * b - alpha * a))))


xs, alpha, j = en.sequence("xs"), en.variable("alpha"), en.integer("j")
in_cube = en.every(xs, lambda a: (a >= 0) & (a <= 1))
leads = en.every(en.upto(xs.length), lambda i: (i == j) | (xs[i] + 1 / alpha <= xs[j]))

claim = net(xs, alpha) == xs[j]
on = [alpha > 0, j >= 0, j < xs.length, in_cube, leads]
expected = "proved"
