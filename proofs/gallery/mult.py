"""Schmidt-Hieber's multiplication net.

For every m, the sum of m teeth lies at most 4^(-m-1) below x (1 - x) on [0, 1], and Mult_m maps
[0, 1]^2 into [0, 1] within 4^(-m-2) of x y. It needs m + 3 hidden layers of width 6, with weights at most 1.
A balanced tree of them, Mult_m^r, is within r^2 2^-m of a product of r factors.
"""

import exactnets as en
from exactnets import constructions as c

t, x, y = en.variables("t x y")
m = en.size("m")
unit, square = en.box({t: (0, 1)}), en.box({x: (0, 1), y: (0, 1)})

gap = t * (1 - t) - c.gallery.parabola(t, m)
parabola = en.prove([gap >= 0, gap <= 4 ** (-m - 1)], on=unit)


def multiplies(product, error):
    return [product >= 0, product <= 1, abs(product - x * y) <= error]


mult = en.prove(multiplies(c.gallery.mult(x, y, m), 4 ** (-m - 2)), on=square)

xs = en.sequence("xs")
tree, cube = en.tree(lambda a, b: c.gallery.mult(a, b, m), xs), en.every(xs, lambda t: (t >= 0) & (t <= 1))
many = en.prove(
    abs(tree - en.product_of(xs)) <= xs.length**2 * 2**-m, on=[xs.length >= 1, cube], using=[mult]
)


def for_net(size):
    layers = en.architecture(c.gallery.mult(x, y, size), inputs=[x, y], convention="schmidt-hieber")
    claims = multiplies(layers.net(x, y), en.Q(1, 4 ** (size + 2)))
    return en.prove(claims, on=square, using=[mult.at({m: size})])


if __name__ == "__main__":
    en.report("Mult_m: its m teeth have 0 <= x(1-x) - sum <= 4^(-m-1)", parabola)
    en.report("Mult_m: in [0, 1], error at most 4^(-m-2)", mult)
    en.report("Mult_m: the nets for m = 1, 5, 30", [for_net(size) for size in (1, 5, 30)])
    en.report("Mult_m^r: error at most r^2 2^-m", many)
