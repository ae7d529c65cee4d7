"""The sizes of the gallery's nets, for any number n of steps and any number r of inputs.

Errors fall as 4^-n, so n stands for log(1/eps). Each net is counted under its author's convention, if it has one.
"""

import exactnets as en
from exactnets import constructions as c

(x, y, gap), n, k, xs = en.variables("x y gap"), en.size("n"), en.size("k"), en.sequence("xs")
r, gallery = xs.length, c.gallery

size = en.architecture(gallery.three_square_gate(x, y, n), convention="yarotsky")
gate = size.within(depth=n + 3, units=6 * n + 7, n_parameters=30 * n + 30)
en.report("Three-square gate: depth, units and weights are O(n)", gate)

size = en.architecture(gallery.mult(x, y, n), convention="schmidt-hieber")
en.report("Mult_m: depth <= m + 3, width <= 6, weights <= 1", size.within(depth=n + 3, width=6, max_weight=1))

size = en.architecture(en.tree(lambda a, b: gallery.mult(a, b, n), xs), convention="schmidt-hieber")
many = size.within(depth=(n + 3) * k, width=6 * r, max_weight=1, on=r <= 2**k)
en.report("Mult_m^r: depth <= (m + 3) ceil(log2 r), width <= 6r, weights <= 1", many)

size = en.architecture(gallery.sawtooth(x, k), convention="schmidt-hieber")
en.report("Sawtooth: depth k, width <= 2", en.prove([size.depth == k, size.width <= 2]))

size = en.architecture(gallery.max_tree(xs), convention="schmidt-hieber")
tree = size.within(depth=k, width=2 * r, max_weight=1, on=r <= 2**k)
en.report("Tree of maxima: depth <= ceil(log2 n), width <= 2n, weights <= 1", tree)


def read(rest, ones):
    bit = gallery.leading_bit(rest, gap)
    return 2 * rest - bit, ones + bit


size = en.architecture(en.recurrence((x, 0), read).after(n)[1], inputs=x, convention="yarotsky")
en.report("Bit extraction: n hidden layers of 2 units, with skips", size.within(depth=n + 2, width=2))
