"""After Savarese, Evron, Soudry, Srebro 2019 (How do infinite width bounded norm networks look?).

Half the sum of the squared weights of a shallow net on the line bounds the total variation of its slope. Our
discrete form: on any grid of step h, the second differences sum in size to at most h times that cost.
"""

import exactnets as en
from exactnets import relu

x, h = en.variables("x h")
n, units = en.size("n"), en.sequence("units", of=3)  # a row is (outer weight, inner weight, bias)


def net(t):
    return en.total(units, lambda r: r[0] * relu(r[1] * t + r[2]))


def bend(t):
    return net(t + h) - 2 * net(t) + net(t - h)


cost = en.total(units, lambda r: r[0] ** 2 + r[1] ** 2) / 2

claim = en.total(en.upto(n), lambda j: abs(bend(x + j * h))) <= h * cost
on = [h > 0]
expected = "proved"
