"""Zhang, Cai, Lu, He, Wang 2021 (Towards certifying l-infinity robustness with l-inf-dist neurons).

In every dimension the neuron x -> |x - w|_inf + b, here computed by ReLUs, is 1-Lipschitz in the sup norm.
"""

import exactnets as en
from exactnets import relu

b = en.variable("b")
xs, ys, ws = en.sequence("xs"), en.sequence("ys"), en.sequence("ws")
d = ws.length


def distance(u, v):
    def step(m, i):
        return m + relu(relu(u[i] - v[i]) + relu(v[i] - u[i]) - m)

    return en.recurrence(0, step).over(en.upto(d))


def neuron(v):
    return distance(v, ws) + b


claim = abs(neuron(xs) - neuron(ys)) <= distance(xs, ys)
on = [xs.length == d, ys.length == d]
expected = "proved"
