"""Yarotsky's product gate from three squares.

On [-1, 1]^2, after any number n of steps, it is within 4^-n of u v, and is 0 if u or v is.
The constant is sharp for the listed n.
"""

import exactnets as en
from exactnets import constructions as c

u, v = en.variables("u v")
n = en.size("n")
g = c.gallery.three_square_gate(u, v, n)
gate = en.prove(
    [abs(g - u * v) <= 4**-n, en.implies((u == 0) | (v == 0), g == 0)], on={u: (-1, 1), v: (-1, 1)}
)


def is_sharp(steps):
    t = en.Q(1, 2**steps)
    return abs(c.gallery.three_square_gate(t, t, steps) - t * t) == en.Q(1, 4**steps)


if __name__ == "__main__":
    en.report("Three-square gate: error at most 4^-n, zero if a factor is", gate)
    sharp = en.Evidence("computed", "n = 0 to 20, at u = v = 2^-n", all(map(is_sharp, range(21))))
    en.report("Three-square gate: the error 4^-n is attained", sharp)
