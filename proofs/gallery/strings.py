"""Max-min strings, after Hanin and Sellke, and the maximum of five in two layers.

A string takes, in turn, the larger or the smaller of its value and an affine function's, at one ReLU a step. Beside d
channels for an input in [0, 1]^d that is a net of width d + 1. Bakaev, Brunck, Hertrich, Stade and Yehudayoff
found that the maximum of five numbers needs only two hidden layers.
"""

import exactnets as en
from exactnets import maximum, minimum, relu

first, lines = en.variable("first"), en.sequence("lines", of=2)


def unit(value, line, sign):
    return line + sign * relu(sign * (value - line))


# A row holds the values at the input of the next two affine functions. Repeating one leaves its step out.
net = en.recurrence(first, lambda value, row: unit(unit(value, row[0], 1), row[1], -1)).over(lines)
string = en.recurrence(first, lambda value, row: minimum(maximum(value, row[0]), row[1])).over(lines)
en.report("Max-min string: one ReLU a step", en.prove(net == string))


def for_net(d, length):
    xs = en.variables("x", d)
    cube = dict.fromkeys(xs, (0, 1))
    affine = [
        sum((-1) ** (i * k + k) * (k + i + 1) * x for k, x in enumerate(xs)) + i - 2 for i in range(length)
    ]
    value = wanted = affine[0]
    for i, line in enumerate(affine[1:]):
        value, wanted = unit(value, line, (-1) ** i), (minimum if i % 2 else maximum)(wanted, line)
    layers = en.architecture(value, inputs=xs, on=cube)
    return [en.prove(layers.net(xs) == wanted, on=cube), layers.within(width=d + 1, depth=length)]


en.report("Max-min string: width d + 1, for d = 2, 3", [*for_net(2, 6), *for_net(3, 6)])

a, b, p, q, top = xs = en.variables("x", 5)
halves = ((a, b), (p, q)), ((p, q), (a, b))
plus = [
    maximum(maximum(2 * top, sum(own)), maximum(t, r) + maximum(t, s)) for own, (r, s) in halves for t in own
]
minus = [maximum(maximum(2 * top, s + t), maximum(a + b, p + q)) for s in (a, b) for t in (p, q)]
layers = en.architecture((sum(plus) + maximum(2 * top, maximum(a + b, p + q)) - sum(minus)) / 2, inputs=xs)
en.report(
    "Maximum of five: two hidden layers", [en.prove(layers.net(xs) == maximum(xs)), layers.within(depth=2)]
)
