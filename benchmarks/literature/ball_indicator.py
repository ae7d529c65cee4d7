"""After Safran and Shamir 2017, the indicator of the unit ball, here from Yarotsky's squares (our constants).

On [-1, 1]^3, a ramp of three squares with 16 teeth each is 1 where |x|^2 <= 1 - 10^-9 and 0 where |x|^2 >= 1.
"""

import exactnets as en
from exactnets import Q, relu


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Q(1, 2)) + 2 * relu(t - 1)


def square(t, m):
    out = saw = relu(t) + relu(-t)
    for s in range(1, m + 1):
        saw = tooth(saw)
        out = out - saw / 4**s
    return out


def ball(xs, m, shell):
    z = 2 * (1 - sum(square(t, m) for t in xs)) / shell
    return relu(z) - relu(z - 1)


xs = en.variables("x", 3)
shell = Q(1, 10**9)
out, norm2 = ball(xs, 16, shell), sum(t**2 for t in xs)

claim = en.implies(norm2 <= 1 - shell, out == 1) & en.implies(norm2 >= 1, out == 0)
on = en.box(dict.fromkeys(xs, (-1, 1)))
expected = "proved"
