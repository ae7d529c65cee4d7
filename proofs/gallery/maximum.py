"""Maxima and sorting, on all of R^n.

A tree of ceil(log2 n) layers gives the largest of n values, as in Arora, Basu, Mianjy and Mukherjee. Batcher's network
puts them in order: its k-th output is their k-th smallest.
"""

from itertools import combinations

import exactnets as en
from exactnets import constructions as c

values = en.sequence("values")
largest = c.gallery.max_tree(values)
is_largest = [en.every(values, lambda t: t <= largest), en.some(values, lambda t: t == largest)]
any_tree = en.prove(is_largest, on=values.length >= 1)


def tree(n):
    xs = en.variables("x", n)
    layers = en.architecture(c.gallery.max_tree(xs), inputs=xs)
    top = layers.net(*xs)
    proof = en.prove([*(top >= x for x in xs), en.any_of(top == x for x in xs)])
    return [proof, layers.within(depth=(n - 1).bit_length(), width=2 * n, max_weight=1)]


def sorts(n):
    xs = en.variables("x", n)
    outputs = en.Net.from_expr(c.gallery.sort(xs), inputs=xs)(*xs)
    smallest = [en.minimum(map(en.maximum, combinations(xs, k + 1))) for k in range(n)]
    return en.prove([output == value for output, value in zip(outputs, smallest, strict=True)])


if __name__ == "__main__":
    en.report("Tree of maxima: the largest of its items", any_tree)
    trees = [part for n in (2, 5, 8) for part in tree(n)]
    en.report("Tree of maxima: depth <= ceil(log2 n), width <= 2n, weights <= 1", trees)
    en.report("Sorting network: the k-th output is the k-th smallest", [sorts(n) for n in (2, 3, 4)])
