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
    top = en.Net.from_expr(c.gallery.max_tree(xs), inputs=xs)(*xs)
    return en.prove([*(top >= x for x in xs), en.any_of(top == x for x in xs)])


def sorts(n):
    xs = en.variables("x", n)
    outputs = en.Net.from_expr(c.gallery.sort(xs), inputs=xs)(*xs)
    smallest = [en.minimum(map(en.maximum, combinations(xs, k + 1))) for k in range(n)]
    return en.prove([output == value for output, value in zip(outputs, smallest, strict=True)])


if __name__ == "__main__":
    en.report("Tree of maxima: the largest of its items", any_tree)
    en.report("Tree of maxima: the nets for n = 2, 5, 8", [tree(n) for n in (2, 5, 8)])
    en.report("Sorting network: the k-th output is the k-th smallest", [sorts(n) for n in (2, 3, 4)])
