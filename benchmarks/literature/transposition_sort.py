"""The odd-even transposition network (see Knuth, Sorting and Searching), with comparators of one ReLU each.
Six rounds sort any six reals; the ends are their minimum and maximum, and the sum is kept.
"""

import exactnets as en
from exactnets import relu


def compare(a, b):
    excess = relu(a - b)
    return a - excess, b + excess


def sort(items):
    items = list(items)
    for stage in range(len(items)):
        for i in range(stage % 2, len(items) - 1, 2):
            items[i], items[i + 1] = compare(items[i], items[i + 1])
    return items


xs = en.variables("x", 6)
ys = sort(xs)
ordered = en.all_of(ys[i] <= ys[i + 1] for i in range(5))

claim = ordered & (ys[0] == en.minimum(xs)) & (ys[-1] == en.maximum(xs)) & (sum(ys) == sum(xs))
on = None
expected = "proved"
