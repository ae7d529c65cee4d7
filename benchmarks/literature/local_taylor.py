"""After Schmidt-Hieber 2020, local Taylor polynomials glued by hats (d = 1, smoothness 2, our constant).
For all M >= 1 and f whose tangents err by at most K (t - s)^2, the glued tangents are within K / M^2 of f.
"""

import exactnets as en
from exactnets import relu


def glued(f, df, x, M):
    def term(j):
        node = j / M
        return (f(node) + df(node) * (x - node)) * relu(1 - M * abs(x - node))

    return en.total(en.upto(M + 1), term)


x, K = en.variables("x K")
M, f, df = en.size("M"), en.any_function("f"), en.any_function("df")
smooth = en.for_all(lambda s, t: abs(f(t) - f(s) - df(s) * (t - s)) <= K * (t - s) ** 2)

claim = abs(glued(f, df, x, M) - f(x)) <= K / M**2
on = [smooth, K >= 0, M >= 1, x >= 0, x <= 1]
expected = "proved"
