"""Erratum 14 to the preprint of Lin, Wang and Zhou: "under-parameterized" in Section V, Simulation 2.

By the count (2), three of the four nets so described have more parameters than samples.
"""

from itertools import pairwise

import exactnets as en

DATA = {"wine": (11, 3265), "MNIST": (784, 221)}


def parameters(d, width):
    """Of a net with four hidden layers and, as in (1), no output bias."""
    layers = [([[1] * before] * after, [1] * after) for before, after in pairwise([d, *[width] * 4])]
    return en.Net.from_layers([*layers, ([[1] * width], [0])]).n_parameters


counts = {(name, width): parameters(d, width) for name, (d, _) in DATA.items() for width in (2, 40)}
over = {case: count for case, count in counts.items() if count > DATA[case[0]][1]}


def listed(cases):
    return "; ".join(
        f"{name}, width {k}: {counts[name, k]:,} for {DATA[name][1]:,} samples" for name, k in cases
    )


en.report(
    'Erratum 14: counterexample to "under-parameterized"', en.Evidence("computed", listed(over), bool(over))
)
under = [case for case in counts if case not in over]
scope = listed(under)
en.report("Erratum 14: repair, it describes one net", en.Evidence("computed", scope, under == [("wine", 2)]))
