"""Lin, Wang and Zhou, Lemma 3.

For a < b and tau > 0, the bump N of (24) has 0 <= N <= 1 everywhere, and by (25)
N = 1 on [a, b]^d and N = 0 off [a - tau, b + tau]^d. It has a layer of 4d units and a layer of one.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import exactnets as en
from exactnets import constructions as c


def localised(bump, xs, a, b, tau):
    inside = en.every(xs, lambda t: (a <= t) & (t <= b))
    outside = en.some(xs, lambda t: (t < a - tau) | (t > b + tau))
    return [bump >= 0, bump <= 1, en.implies(inside, bump == 1), en.implies(outside, bump == 0)]


a, b, tau = en.variables("a b tau")
x = en.sequence("x")
lemma3 = en.prove(localised(c.bump(x, a, b, tau), x, a, b, tau), on=[a < b, tau > 0])

size, d = en.architecture(c.bump(x, a, b, tau), inputs=x, on=[a < b]), x.length
largest = en.maximum(d, 1 / tau, abs(a) + tau, abs(b) + tau)
sizes = [size.depth == 2, size.widths[0] <= 4 * d, size.widths[1] <= 1, size.max_weight <= largest]
layers = en.prove(sizes, on=[a < b, tau > 0, d >= 1])


def for_saved_net(d, folder):
    xs, values = en.variables("x", d), (en.Q(-1, 2), en.Q(1, 3), en.Q(1, 10))
    en.Net.from_expr(c.bump(xs, *values), inputs=xs).save(folder / "bump.json")
    net = en.load(folder / "bump.json")
    instance = lemma3.at({x: xs, a: values[0], b: values[1], tau: values[2]})
    return en.prove(localised(net(*xs), xs, *values), using=[instance])


def draw(ax):
    plane = en.box(dict.fromkeys(en.variables("x", 2), (-1, 2)))
    en.plot(c.bump(plane.variables, 0, 1, en.Q(1, 2)), on=plane, ax=ax)
    return "Drawn for d = 2, a = 0, b = 1 and tau = 1/2."


if __name__ == "__main__":
    en.report("Lemma 3: for all a < b and tau > 0", lemma3, picture=draw)
    en.report("Lemma 3: widths 4d and 1, weights <= max(d, 1/tau, |a| + tau, |b| + tau)", layers)
    with TemporaryDirectory() as folder:
        en.report("Lemma 3: saved nets", [for_saved_net(d, Path(folder)) for d in (1, 2, 11, 784)])
