"""After Yarotsky 2017, the proof of Theorem 6, and Liang and Srikant 2017: the lower bound for x^2.

If a function with p affine pieces on [0, 1] is within eps of x^2, then eps >= 1 / (8 p^2) (our constant,
which is sharp).
"""

import exactnets as en

eps = en.variable("eps")
knots, slopes, offsets = en.sequence("knots"), en.sequence("slopes"), en.sequence("offsets")
p = slopes.length


def fits(i):
    def at(t):
        in_piece = (knots[i] <= t) & (t <= knots[i + 1])
        return en.implies(in_piece, abs(slopes[i] * t + offsets[i] - t**2) <= eps)

    return en.for_all(at)


claim = eps >= 1 / (8 * p**2)
on = [
    p >= 1,
    offsets.length == p,
    knots.length == p + 1,
    knots[0] == 0,
    knots[p] == 1,
    en.every(en.upto(p), lambda i: knots[i] < knots[i + 1]),
    en.every(en.upto(p), fits),
]
expected = "proved"
