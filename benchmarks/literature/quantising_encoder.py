"""After Park, Yun, Lee, Shin 2021 (Minimum width for universal approximation), the encoder.

The encoder keeps K bits of each coordinate of a point of [0, 1)^d and writes them one after another. The
code is in [0, 1), and two points with the same code differ by less than 2^-K in each coordinate.
"""

import exactnets as en

K, xs, ys = en.size("K"), en.sequence("xs"), en.sequence("ys")


def quantise(t):
    return en.floor(2**K * t) / 2**K


def encode(v):
    return en.total(en.upto(v.length), lambda i: quantise(v[i]) / en.power(2**K, i))


def in_cube(v):
    return en.every(v, lambda t: (t >= 0) & (t < 1))


close = en.every(en.upto(xs.length), lambda i: abs(xs[i] - ys[i]) < 2 ** (-K))

claim = (encode(xs) >= 0) & (encode(xs) < 1) & en.implies(encode(xs) == encode(ys), close)
on = [K >= 1, ys.length == xs.length, in_cube(xs), in_cube(ys)]
expected = "proved"
