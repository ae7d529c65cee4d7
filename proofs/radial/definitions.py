"""Chui, Lin and Zhou: Definitions 1 and 2, Assumptions 1 and 2, and Lemma 1.

Formulas and constants in this folder are our reconstruction; see docs/papers/radial.md.
"""

import sympy

import exactnets as en
from exactnets import smooth
from exactnets.core.balls import ball
from exactnets.core.precision import working_precision

t, u, a = sympy.symbols("t u a")


def parameters(widths):
    """Definition 1's recursion: three parameters for a neuron of level 0; a, b and a subtree for any other."""
    *lower, top = widths
    return top * (2 + parameters(lower)) if lower else 3 * top


nets = [smooth.radial_net(t**2, 2, d=d, n=n) for d, n in ((1, 1), (3, 2), (10, 5))]
counted = all(net.n_parameters == parameters(net.widths) for net in nets)
en.report("Definition 1: (2), the parameter count", en.Evidence("computed", "3 listed nets", counted))

# The least constants are 3/2 sqrt(2), from the two sides of the kink, and 1.
kink = smooth.Profile(abs(t - sympy.Rational(1, 3)) ** sympy.Rational(3, 2), en.Q(3, 2))
decay = smooth.Profile(sympy.exp(-t), 4)
holds = 1.5 * 2**0.5 <= kink.holder_constant <= 4 and 1 <= decay.holder_constant <= 1.1
scope = "|t - 1/3|^1.5 has c <= 4 for r = 1.5; exp(-t) has c <= 1.1 for r = 4"
en.report("Definition 2: (4), Hölder constants", en.Evidence("enclosed", scope, holds))

with working_precision(256):
    activations = smooth.ACTIVATIONS.values()
    nonzero = all(c != 0 for phi in activations for c in phi.coefficients(en.Q(1, 2), 18))
    tails = all(phi.tail(ball(2**k)) * 2**k < 1 for phi in activations for k in range(12))
scope = "four activations at theta = 1/2, derivatives 0 to 17; delta(A) < 1/A for A = 1, 2, 4, ..., 2048"
en.report("Assumptions: 1 and 2, (7), (12)", en.Evidence("enclosed", scope, nonzero and tails))


def lemma1(psi, k):
    taylor = sum(psi.diff(t, i).subs(t, a) * (t - a) ** i / sympy.factorial(i) for i in range(k + 1))
    top = psi.diff(t, k)
    integral = sympy.Poly((top.subs(t, u) - top.subs(t, a)) * (t - u) ** (k - 1), u).integrate()
    return sympy.expand(psi - taylor - (integral(t) - integral(a)) / sympy.factorial(k - 1)) == 0


def keeps_its_bound(psi, k):
    near = smooth.Profile(psi, k + 1).taylor(en.Q(1, 2), en.Q(1, 4))
    ends = [(psi.subs(t, near.at + h), h) for h in (-near.radius, near.radius)]
    return all(abs(y - sum(u * h**i for i, u in enumerate(near.coefficients))) <= near.bound for y, h in ends)


holds = all(lemma1(t**power, k) for power in range(7) for k in range(1, 5))
holds = holds and all(keeps_its_bound(t**6, k) for k in range(1, 5))
scope = "the identity for polynomials of degree <= 6, k = 1 to 4; our Taylor polynomials of t^6 at two points"
en.report("Lemma 1: (16), (17), Taylor's formula", en.Evidence("computed", scope, holds))
