"""After Hanin 2019 (Universal function approximation by deep nets with bounded width), convex functions.
For convex f with slopes in [-L, L] on [0, 1], a running maximum of the tangents at j / n, one per layer,
lies below f and within L / n of it (d = 1, our constant).
"""

import exactnets as en
from exactnets import relu


def net(f, slope, x, n):
    def tangent(z):
        return f(z) + slope(z) * (x - z)

    return en.recurrence(tangent(0), lambda y, j: y + relu(tangent((j + 1) / n) - y)).over(en.upto(n))


x, L = en.variables("x L")
n, f, slope = en.size("n"), en.any_function("f"), en.any_function("slope")
convex = en.for_all(lambda s, t: f(t) >= f(s) + slope(s) * (t - s))
bounded = en.for_all(lambda s: en.implies((s >= 0) & (s <= 1), abs(slope(s)) <= L))
gap = f(x) - net(f, slope, x, n)

claim = (gap >= 0) & (gap <= L / n)
on = [convex, bounded, n >= 1, x >= 0, x <= 1]
expected = "proved"
