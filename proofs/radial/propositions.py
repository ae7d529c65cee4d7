"""Chui, Lin and Zhou, Propositions 1 to 3.

One neuron takes the place of a polynomial's leading term, k + 1 neurons that of a polynomial of degree k, and nine
neurons that of a product. The c_i are the Taylor coefficients of phi at theta. Where a c_k mu^k = u_k, the error
|a| |mu t / rho|^(k+1) is a multiple of mu, so any accuracy is reached. The factor 1/pi of arctan is taken into a.
"""

import sympy

import exactnets as en
from exactnets import smooth

t, u, v, a, mu, eps = en.variables("t u v a mu eps")
theta, degree, cube = en.Q(1, 2), 3, en.box({t: (-1, 1)})
us, outer, inner = (en.variables(name, degree + 1) for name in ("u", "a", "mu"))
orders = range(degree + 1)


def at(coefficients, t):
    return sum(c * t**i for i, c in enumerate(coefficients))


def near(value, target, distance):
    return (value - target <= distance) & (target - value <= distance)


scaled = en.prove(near(a * u, 0, abs(a) * v), on=near(u, 0, v))


def exchange(phi, rho, c, k):
    """p = a phi(mu t + theta) + p* + error, by Taylor's theorem."""
    rest, bound = phi(t + theta) - at(c[: k + 1], t), abs((t / rho) ** (k + 1))
    taylor = en.prove([near(rest, 0, bound), c[k] != 0])
    rest, bound = rest.subs({t: mu * t}), bound.subs({t: mu * t})
    lower = at([us[i] - a * c[i] * mu**i for i in range(k)], t)
    claim = near(at(us[: k + 1], t), a * phi(mu * t + theta) + lower, abs(a) * bound)
    lemmas = [taylor.at({t: mu * t}), scaled.at({u: rest, v: bound})]
    return en.prove([c[k] != 0, en.implies(a * c[k] * mu**k == us[k], claim)], using=lemmas)


def cascade(phi, rho, c, exchanges):
    """Neuron k takes the leading term of what the neurons above it have left."""
    solved, lemmas, h, error = [], [], 0, 0
    left = us
    for k in reversed(orders):
        solved.append(outer[k] * c[k] * inner[k] ** k == left[k])
        lemmas.append(exchanges[k].at({a: outer[k], mu: inner[k]} | dict(zip(us, left, strict=False))))
        left = [left[i] - outer[k] * c[i] * inner[k] ** i for i in range(k)]
        h += outer[k] * phi(inner[k] * t + theta)
        error += abs(outer[k]) * abs((inner[k] * t / rho) ** (k + 1))
    return en.prove(en.implies(solved, near(h, at(us, t), error)), using=lemmas)


exchanges, cascades = [], []
for phi, rho in ((en.logistic, en.Q(3, 2)), (smooth.ACTIVATIONS["tanh"], en.Q(3, 4)), (en.atan, 1)):
    f = phi(t).to_sympy()
    c = [en.from_sympy(f.diff(*f.free_symbols, i) / sympy.factorial(i)).subs({t: theta}) for i in orders]
    exchanges += [exchange(phi, rho, c, k) for k in orders]
    cascades.append(cascade(phi, rho, c, exchanges[-len(orders) :]))
en.report("Proposition 1: any coefficients and accuracy, degree <= 3; not Gompertz", exchanges)
en.report("Proposition 2: (20), any coefficients and accuracy, degree <= 3; not Gompertz", cascades)

h = en.any_function("h")
is_square = en.for_all(lambda s: en.implies(abs(s) <= 1, abs(h(s) - s**2) <= eps))
square, gate = en.box({u: (-1, 1), v: (-1, 1)}), 2 * h((u + v) / 2) - h(u) / 2 - h(v) / 2
en.report(
    "Proposition 3: (22), any activation and accuracy",
    en.prove(abs(gate - u * v) <= 3 * eps, on=square.where(is_square)),
)

# What the library builds, with its rounded weights.
p, error = [1, -2, en.Q(1, 3), 0, 5], en.Q(1, 2**40)
traded = {phi: smooth.exchange(p, error, activation=name) for name, phi in smooth.ACTIVATIONS.items()}
sums = [one.a * phi(one.mu * t + theta) + at(one.rest, t) for phi, one in traded.items()]
en.report(
    "Proposition 1: built, four activations", [en.prove(abs(f - at(p, t)) <= error, on=cube) for f in sums]
)

cases = [*((name, "stencil") for name in smooth.ACTIVATIONS), ("logistic", "cascade")]
nets = [smooth.polynomial_net(p, error, activation=name, variant=variant).net for name, variant in cases]
en.report(
    "Proposition 2: built, four activations", [en.prove(abs(f(t) - at(p, t)) <= error, on=cube) for f in nets]
)

gates = [smooth.product_gate(error, activation=name) for name in smooth.ACTIVATIONS]
en.report(
    "Proposition 3: built, four activations",
    [en.prove(abs(f(u, v) - u * v) <= error, on=square) for f in gates],
)
