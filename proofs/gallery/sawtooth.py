"""Telgarsky's sawtooth, the k-fold tent.

For every k it maps [0, 1] into itself, is 2^k-Lipschitz there, and starts as the line 2^k x. The next one is
symmetric, is this one squeezed to half its width, and vanishes at the multiples of 2^-k. Composing two adds their
depths. With k layers of two units it equals a net with one layer of 2^k units, a unit for each linear piece.
"""

import exactnets as en
from exactnets import constructions as c

x, y = en.variables("x y")
k, m, j = en.size("k"), en.size("m"), en.integer("j")
unit = en.box({x: (0, 1)})
saw, other, slope = c.gallery.sawtooth(x, k), c.gallery.sawtooth(y, k), 2**k

into = en.prove([saw >= 0, saw <= 1], on=unit)
lipschitz = en.prove(abs(saw - other) <= slope * abs(x - y), on=unit & en.box({y: (0, 1)}))
first_piece = en.prove(en.implies(slope * x <= 1, saw == slope * x), on=unit)

after = c.gallery.sawtooth(x, k + 1)
halves = en.prove(
    [c.gallery.sawtooth(1 - x, k + 1) == after, c.gallery.sawtooth(x / 2, k + 1) == saw], on=unit
)
zeros = en.prove(after == 0, on=unit.where(slope * x == j))
composed = en.prove(c.gallery.sawtooth(saw, m) == c.gallery.sawtooth(x, k + m), on=unit)


def for_net(size):
    layers, pieces = en.architecture(c.gallery.sawtooth(x, size)), 2**size
    kinks = sum((-1) ** j * en.relu(x - en.Q(j, pieces)) for j in range(1, pieces))
    proof = en.prove(layers.net(x) == pieces * (en.relu(x) + 2 * kinks), on=unit)
    return [proof, layers.within(depth=size, width=2)]


if __name__ == "__main__":
    en.report("Sawtooth: in [0, 1], 2^k-Lipschitz", [into, lipschitz])
    en.report("Sawtooth: 2^k x up to x = 2^-k", first_piece)
    en.report("Sawtooth: symmetry, self-similarity and composition", [halves, composed])
    en.report("Sawtooth: zeros at the dyadic points", zeros)
    nets = [part for size in (1, 3, 6) for part in for_net(size)]
    en.report("Sawtooth: the one-layer net for k = 1, 3, 6, from depth k and width 2", nets)
    counts = [len(en.linear_pieces(c.gallery.sawtooth(x, size), on=unit)) == 2**size for size in range(9)]
    en.report("Sawtooth: 2^k linear pieces", en.Evidence("computed", "k = 0 to 8", all(counts)))
