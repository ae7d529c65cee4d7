"""Yarotsky's product gate from three squares.

On [-1, 1]^2, after any number n of steps, it is within 4^-n of u v, and is 0 if u or v is. Clipping it to [-1, 1] adds
no error, and k clipped gates are within k 4^-n of x^k, as Elbraechter, Perekrestenko, Grohs and Boelcskei use.
"""

import exactnets as en
from exactnets import constructions as c

(u, v, x), n, k = en.variables("u v x"), en.size("n"), en.size("k")
g, square = c.gallery.three_square_gate(u, v, n), {u: (-1, 1), v: (-1, 1)}

gate = en.prove([abs(g - u * v) <= 4**-n, en.implies((u == 0) | (v == 0), g == 0)], on=square)
en.report("Three-square gate: error at most 4^-n, zero if a factor is", gate)
first_piece = en.prove(c.square(x, n) == 2**-n * x, on=[x >= 0, x <= 2**-n])
sharp = en.prove(u * v - g == 4**-n, on=[u == 2**-n, v == u], using=[first_piece])
en.report("Three-square gate: the error 4^-n is attained", sharp)


@en.function
def clipped(a, b):
    return en.clamp(c.gallery.three_square_gate(a, b, n), -1, 1)


bounded = en.prove([abs(clipped(u, v) - u * v) <= 4**-n, abs(clipped(u, v)) <= 1], on=square, using=[gate])
en.report("Three-square gate: the same error when clipped to [-1, 1]", bounded)

monomial = en.recurrence(1, lambda power: clipped(power, x)).after(k)
powers = en.prove(abs(monomial - x**k) <= k * 4**-n, on={x: (-1, 1)}, using=[bounded])
en.report("Monomials: k clipped gates err by at most k 4^-n", powers)
