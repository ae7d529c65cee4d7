"""Chui, Lin and Zhou, Propositions 1 to 3.

On [-1, 1], one neuron takes the place of a polynomial's leading term, k + 1 neurons that of a polynomial of
degree k, and nine neurons that of a product, each to any accuracy.
"""

from itertools import product

import exactnets as en
from exactnets import smooth
from exactnets.core.balls import ball
from exactnets.core.precision import working_precision

p = [1, -2, en.Q(1, 3), 0, 5]
cases = list(product(smooth.ACTIVATIONS, (en.Q(1, 2**4), en.Q(1, 2**40))))
variants = list(product(cases, ("cascade", "stencil")))
scope = "four activations, eps = 2^-4 and 2^-40"
# Each bound is rigorous by itself. The outputs at these points are an independent check of it.
POINTS = (-1, en.Q(-1, 3), en.Q(1, 2), 1)


def at(coefficients, t):
    return sum(u * t**k for k, u in enumerate(coefficients))


@working_precision(1024)
def trades(name, eps):
    found, phi = smooth.exchange(p, eps, activation=name), smooth.ACTIVATIONS[name].ball
    neuron = {t: ball(found.a) * phi(ball(found.mu * t + en.Q(1, 2))) for t in POINTS}
    kept = all(abs(neuron[t] + ball(at(found.rest, t) - at(p, t))) <= ball(found.bound) for t in POINTS)
    return kept and found.bound <= eps and len(found.rest) < len(p)


@working_precision(1024)
def replaces(name, eps, variant):
    found = smooth.polynomial_net(p, eps, activation=name, variant=variant)
    kept = all(abs(found.net.enclose(t, bits=128) - ball(at(p, t))) <= ball(found.bound) for t in POINTS)
    return kept and found.bound <= eps and found.net.widths[0] <= len(p)


@working_precision(1024)
def multiplies(name, eps, variant):
    gate, pairs = smooth.product_gate(eps, activation=name, variant=variant), product(POINTS, repeat=2)
    kept = all(abs(gate.enclose(u, v, bits=128) - ball(u * v)) <= ball(gate.bound) for u, v in pairs)
    return kept and gate.bound <= eps and gate.square.widths == (3,)


holds = all(trades(*case) for case in cases)
en.report("Radial, Proposition 1: exchange", en.Evidence("enclosed", f"one quartic, {scope}", holds))

holds = all(replaces(*case, variant) for case, variant in variants)
en.report(
    "Radial, Proposition 2, (20): polynomials",
    en.Evidence("enclosed", f"one quartic, cascade and stencil, {scope}", holds),
)

holds = all(multiplies(*case, variant) for case, variant in variants)
en.report(
    "Radial, Proposition 3, (22): the product gate",
    en.Evidence("enclosed", f"cascade and stencil, {scope}", holds),
)
