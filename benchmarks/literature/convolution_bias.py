"""After Zhou 2020 (Universality of deep convolutional neural networks), the choice of large biases.
For any filter w and any signal bounded by B, the bias B |w|_1 keeps each unit of a convolutional layer in
its linear range: it returns the convolution plus the bias, which is at most 2 B |w|_1.
"""

import exactnets as en
from exactnets import relu


def convolve(w, xs, i):
    return en.total(en.upto(w.length), lambda k: w[k] * xs[i - k])


w, xs = en.sequence("w"), en.sequence("xs")
B, i = en.variable("B"), en.integer("i")
bias = B * en.total(w, abs)
unit = relu(convolve(w, xs, i) + bias)

claim = (unit - bias == convolve(w, xs, i)) & (unit <= 2 * bias)
on = [en.every(xs, lambda t: abs(t) <= B), w.length >= 1, i >= w.length - 1, i < xs.length]
expected = "proved"
