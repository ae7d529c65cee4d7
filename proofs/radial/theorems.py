"""Chui, Lin and Zhou, Theorems 1 to 3, and the ReLU analogue of Theorem 2.

For g of smoothness r, four hidden layers are within C n^-r of g(|x|^2) on the unit ball of any dimension
(Theorem 2). No bounded tree does much better (Theorem 1), and least squares learns at the matching rate
(Theorem 3). The target here is |t - 1/3|^(3/2).
"""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import sympy

import exactnets as en
from exactnets import smooth
from exactnets.experiments.radial import NOISE, risk
from exactnets.experiments.summaries import slope

r = en.Q(3, 2)
g = abs(sympy.Symbol("t") - sympy.Rational(1, 3)) ** sympy.Rational(r)


def saved(net, load):
    with TemporaryDirectory() as folder:
        net.save(Path(folder) / "net.json")
        return load(Path(folder) / "net.json")


def has_rate(bound, n):
    """At most n^-r / 3. The low end is an error of the net itself, and so checks the high end."""
    return bound.low <= bound.high and bound.high**2 <= en.Q(1, n**3) / 9


def tree_has_rate(net):
    return has_rate(smooth.error_bound(saved(net, en.load_tree), g, r), net.design.n)


en.report("Radial, Theorem 1, (5), (6): lower bounds", en.Evidence("cited", "constants unknown; not checked"))

holds = all(tree_has_rate(smooth.univariate_net(g, r, n=n)) for n in (8, 32))
en.report(
    "Radial, Section 3: two hidden layers, error <= n^-r / 3",
    en.Evidence("enclosed", "saved nets, r = 1.5, n = 8, 32", holds),
)

nets = [smooth.radial_net(g, r, d=d, n=n) for d, n in ((2, 8), (10, 32), (100, 64))]
nets += [
    smooth.radial_net(g, r, d=10, n=16, activation=name, variant="cascade") for name in smooth.ACTIVATIONS
]
en.report(
    "Radial, Theorem 2, (8): four hidden layers, error <= n^-r / 3",
    en.Evidence(
        "enclosed",
        "7 saved nets, r = 1.5, d = 2 to 100, n = 8 to 64, four activations; our widths",
        all(net.depth == 4 and tree_has_rate(net) for net in nets),
    ),
)

sizes = (128, 512, 2048, 8192)
risks = [mean(risk("tree", 1.5, 10, m, (0, repeat)) for repeat in range(10)) for m in sizes]
found = slope(sizes, risks)
en.report(
    "Radial, Theorem 3, (10): the learning rate m^(-2r/(2r+1))",
    en.Evidence(
        "measured",
        f"in a linear subclass, r = 1.5, d = 10: slope {found:.2f}, against -0.75; below the noise's variance",
        abs(found + 0.75) <= 0.1 and max(risks) < NOISE**2 / 3,
    ),
)

bounds = {
    n: smooth.relu_error_bound(saved(smooth.relu_radial_net(g, r, d=d, n=n), en.load), g, r, n=n)
    for d, n in ((2, 8), (10, 32))
}
en.report("Radial, ReLU analogue: the radius block", [bound.radius_proof for bound in bounds.values()])
en.report(
    "Radial, ReLU analogue: error <= n^-r / 3",
    en.Evidence(
        "enclosed",
        "saved nets, r = 1.5, (d, n) = (2, 8), (10, 32)",
        all(has_rate(bound, n) for n, bound in bounds.items()),
    ),
)
