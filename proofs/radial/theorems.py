"""Chui, Lin and Zhou, Theorems 1 to 3, and the ReLU analogue of Theorem 2.

For g of smoothness r, four hidden layers are within C n^-r of g(|x|^2) on the unit ball of any dimension
(Theorem 2). No bounded tree does much better (Theorem 1), and least squares learns at the matching rate
(Theorem 3). The target here is |t - 1/3|^(3/2).
"""

from math import isqrt
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import sympy

import exactnets as en
from exactnets import constructions as c
from exactnets import smooth
from exactnets.experiments.radial import NOISE, risk
from exactnets.experiments.summaries import slope

r = en.Q(3, 2)
g = abs(sympy.Symbol("t") - sympy.Rational(1, 3)) ** sympy.Rational(r)


def saved(net, load):
    with TemporaryDirectory() as folder:
        net.save(Path(folder) / "net.json")
        return load(Path(folder) / "net.json")


def has_rate(net):
    """The saved weights err by at most n^-r / 3, for an n that is a square."""
    return smooth.prove_error(saved(net, en.load_tree), g, en.Q(1, 3 * isqrt(net.design.n) ** 3))


en.report("Theorem 1: (5), (6), lower bounds", en.Evidence("cited", "constants unknown; not checked"))

en.report("Theorem 2: two hidden layers, one input, n = 4", has_rate(smooth.univariate_net(g, r, n=4)))
nets = [smooth.radial_net(g, r, d=10, n=9)]
nets += [
    smooth.radial_net(g, r, d=2, n=4, activation=name, variant="cascade")
    for name in ("tanh", "arctan", "gompertz")
]
en.report("Theorem 2: (8), four hidden layers, error <= n^-r / 3", [has_rate(net) for net in nets])


def is_enclosed(bound, n):
    """Within n^-r / 3. The low end is an error of the net itself, and so checks the high end."""
    return bound.low <= bound.high and bound.high**2 <= en.Q(1, 9 * n**3)


nets = [smooth.radial_net(g, r, d=d, n=n) for d, n in ((2, 8), (10, 32), (100, 64))]
nets += [
    smooth.radial_net(g, r, d=10, n=16, activation=name, variant="cascade") for name in smooth.ACTIVATIONS
]
holds = all(
    net.depth == 4 and is_enclosed(smooth.error_bound(saved(net, en.load_tree), g, r), net.design.n)
    for net in nets
)
en.report(
    "Theorem 2: (8), larger nets",
    en.Evidence("enclosed", "7 saved nets, r = 1.5, d = 2 to 100, n = 8 to 64, four activations", holds),
)

sizes = (128, 512, 2048, 8192)
risks = [mean(risk("tree", 1.5, 10, m, (0, repeat)) for repeat in range(10)) for m in sizes]
found = slope(sizes, risks)
en.report(
    "Theorem 3: (10), the learning rate m^(-2r/(2r+1))",
    en.Evidence(
        "measured",
        f"in a linear subclass, r = 1.5, d = 10: slope {found:.2f}, against -0.75; below the noise's variance",
        abs(found + 0.75) <= 0.1 and max(risks) < NOISE**2 / 3,
    ),
)

xs, k = en.sequence("xs"), en.size("n")
excess = en.total(xs, lambda x: c.square(abs(x), k)) - en.total(xs, lambda x: x**2)
en.report(
    "ReLU analogue: the radius block",
    en.prove([excess >= 0, excess <= xs.length * 4 ** (-k - 1)], on=en.every(xs, lambda x: abs(x) <= 1)),
)
bound = smooth.relu_error_bound(saved(smooth.relu_radial_net(g, r, d=10, n=9), en.load), g, r, n=9)
en.report("ReLU analogue: the radius block of a saved net", bound.radius_proof)
holds = is_enclosed(bound, 9)
en.report(
    "ReLU analogue: error <= n^-r / 3", en.Evidence("enclosed", "a saved net, r = 1.5, d = 10, n = 9", holds)
)
