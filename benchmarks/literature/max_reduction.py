"""After Wang and Sun 2005 and Hertrich, Basu, Di Summa, Skutella 2021, shortening a maximum of affine maps.
If c is at most max(a_1, ..., a_4), as a convex combination of them is, then the alternating sum of
max(c, a_i for i in S) over all subsets S is 0. So the maximum of five terms is a sum of shorter maxima.
"""

from functools import reduce
from itertools import combinations

import exactnets as en
from exactnets import relu


def largest(items):
    return reduce(lambda u, v: u + relu(v - u), items)


a = en.variables("a", 4)
c = (a[0] + 2 * a[1] + 3 * a[2] + 4 * a[3]) / 10
shorter = sum((-1) ** (size + 1) * largest([c, *S]) for size in range(4) for S in combinations(a, size))

claim = en.maximum(c, *a) == shorter
on = None
expected = "proved"
