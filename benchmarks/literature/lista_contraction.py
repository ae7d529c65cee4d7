"""After Gregor and LeCun 2010, unrolled soft thresholding, for codes of two entries (our contraction bound).
For all depths k, if S has infinity-norm at most rho, the net is within rho^k |p| of any fixed point p.
"""

import exactnets as en
from exactnets import relu


def shrink(t, theta):
    return relu(t - theta) - relu(-t - theta)


def layer(u, v):
    return shrink(b1 + s11 * u + s12 * v, theta), shrink(b2 + s21 * u + s22 * v, theta)


s11, s12, s21, s22, b1, b2 = en.variables("s11 s12 s21 s22 b1 b2")
p1, p2, theta, rho = en.variables("p1 p2 theta rho")
k = en.size("k")
z1, z2 = en.recurrence((0, 0), layer).after(k)
q1, q2 = layer(p1, p2)

claim = en.maximum(abs(z1 - p1), abs(z2 - p2)) <= rho**k * en.maximum(abs(p1), abs(p2))
on = [theta >= 0, rho < 1, abs(s11) + abs(s12) <= rho, abs(s21) + abs(s22) <= rho, q1 == p1, q2 == p2]
expected = "proved"
