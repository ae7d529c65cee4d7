"""Zhang, Naitzat, Lim 2018 (Tropical geometry of deep neural networks), the layer recursion, at width 2.

Split each matrix as A = A+ - A-. From F = x and G = 0, put G' = A+ G + A- F, H = A+ F + A- G + b and
F' = max(H, G'). At every depth the ReLU net equals F - G.
"""

import exactnets as en
from exactnets import relu

x1, x2 = en.variables("x1 x2")
layers = en.sequence("layers", of=6)  # a row is (a11, a12, b1, a21, a22, b2)


def plain(p, q, r):
    return relu(r[0] * p + r[1] * q + r[2]), relu(r[3] * p + r[4] * q + r[5])


def tropical(f1, f2, g1, g2, r):
    def unit(a1, a2, b):
        g = relu(a1) * g1 + relu(a2) * g2 + relu(-a1) * f1 + relu(-a2) * f2
        h = relu(a1) * f1 + relu(a2) * f2 + relu(-a1) * g1 + relu(-a2) * g2 + b
        return en.maximum(h, g), g

    first, second = unit(r[0], r[1], r[2]), unit(r[3], r[4], r[5])
    return first[0], second[0], first[1], second[1]


y1, y2 = en.recurrence((x1, x2), plain).over(layers)
F1, F2, G1, G2 = en.recurrence((x1, x2, 0, 0), tropical).over(layers)

claim = (y1 == F1 - G1) & (y2 == F2 - G2)
on = []
expected = "proved"
