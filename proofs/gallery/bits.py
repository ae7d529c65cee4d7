"""Bit extraction.

For any gap > 0, a ramp of that width reads the leading bit b of (b + r) / 2 if 0 <= r <= 1 - 2 gap.
So n ramps read b_1, ..., b_n from 0.b_1...b_n + r in binary, if 0 <= r <= 2^(-n-1). After Bartlett, Maiorov and Meir,
they also add up the bits of 0.b_1...b_n, for every n, if gap <= 2^-n.
"""

import exactnets as en
from exactnets import constructions as c


def is_bit(b):
    return (b == 0) | (b == 1)


b, r, gap, t = en.variables("b r gap t")
step = en.prove(
    c.gallery.leading_bit((b + r) / 2, gap) == b,
    on=en.box().where(is_bit(b), gap > 0, r >= 0, r <= 1 - 2 * gap),
)


def read(rest, ones):
    bit = c.gallery.leading_bit(rest, gap)
    return 2 * rest - bit, ones + bit


bs = en.sequence("bs")
number = en.recurrence(0, lambda lower, bit: (bit + lower) / 2).over(bs)
_, ones = en.recurrence((number, 0), read).after(bs.length)
counted = en.prove(ones == en.total(bs), on=[en.every(bs, is_bit), gap > 0, gap <= 2**-bs.length])


def for_net(n):
    digits = en.variables("b", n)
    layers = en.architecture(c.gallery.bits(t, n), inputs=[t], convention="yarotsky")
    net = en.Net.from_expr(c.gallery.bits(t, n), inputs=[t])
    read = net(r + sum(digit / 2**place for place, digit in enumerate(digits, 1)))
    codes = en.box({r: (0, en.Q(1, 2 ** (n + 1)))}).where(*map(is_bit, digits))
    proof = en.prove([bit == digit for bit, digit in zip(read, digits, strict=True)], on=codes)
    return [proof, layers.within(depth=n + 2, width=2)]


if __name__ == "__main__":
    en.report("Bit extraction: one step, for all gap > 0", step)
    en.report("Bit extraction: n steps add up n bits", counted)
    nets = [part for n in (2, 6) for part in for_net(n)]
    en.report("Bit extraction: all bits for n = 2, 6, from n layers of 2 units with skips", nets)
