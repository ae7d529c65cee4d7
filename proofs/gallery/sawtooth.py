"""Telgarsky's sawtooth, the k-fold tent.

For every k it maps [0, 1] into itself, is 2^k-Lipschitz there, and starts as the line 2^k x.
With k layers of two units it equals a net with one layer of 2^k units, a unit for each linear piece.
"""

import exactnets as en
from exactnets import constructions as c

x, y = en.variables("x y")
k = en.size("k")
unit = en.box({x: (0, 1)})
saw, other, slope = c.gallery.sawtooth(x, k), c.gallery.sawtooth(y, k), 2**k

into = en.prove([saw >= 0, saw <= 1], on=unit)
lipschitz = en.prove(abs(saw - other) <= slope * abs(x - y), on=unit & en.box({y: (0, 1)}))
first_piece = en.prove(en.implies(slope * x <= 1, saw == slope * x), on=unit)


def for_net(size):
    layers, pieces = en.architecture(c.gallery.sawtooth(x, size)), 2**size
    kinks = sum((-1) ** j * en.relu(x - en.Q(j, pieces)) for j in range(1, pieces))
    proof = en.prove(layers.net(x) == pieces * (en.relu(x) + 2 * kinks), on=unit)
    return [proof, layers.within(depth=size, width=2)]


if __name__ == "__main__":
    en.report("Sawtooth: in [0, 1], 2^k-Lipschitz", [into, lipschitz])
    en.report("Sawtooth: 2^k x up to x = 2^-k", first_piece)
    nets = [part for size in (1, 3, 6) for part in for_net(size)]
    en.report("Sawtooth, k = 1, 3, 6: the one-layer net, from depth k and width 2", nets)
    counts = [len(en.linear_pieces(c.gallery.sawtooth(x, size), on=unit)) == 2**size for size in range(9)]
    en.report("Sawtooth: 2^k linear pieces", en.Evidence("computed", "k = 0 to 8", all(counts)))
