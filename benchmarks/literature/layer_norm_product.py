"""After Szegedy et al. 2014 (Intriguing properties of neural networks), stability, here in the sup norm.

In a ReLU net of any width d and depth L, let each row of the matrix of layer l have l^1 norm at most c_l.
Inputs that are within eps of each other give outputs within eps * c_0 * ... * c_{L-1}.
"""

import exactnets as en
from exactnets import relu

d, eps, cs = en.size("d"), en.variable("eps"), en.sequence("cs")
W, b = en.any_function("W", inputs=3), en.any_function("b", inputs=2)
g, h = en.any_function("g", inputs=2), en.any_function("h", inputs=2)
L = cs.length
layers, units = en.upto(L), en.upto(d)


def is_forward_pass(a):
    """a(k, i) is unit i after k layers."""

    def unit(k, i):
        return relu(en.total(units, lambda j: W(k, i, j) * a(k, j)) + b(k, i))

    return en.every(layers, lambda k: en.every(units, lambda i: a(k + 1, i) == unit(k, i)))


def row_norm(k, i):
    return en.total(units, lambda j: abs(W(k, i, j)))


norms = en.every(layers, lambda k: en.every(units, lambda i: row_norm(k, i) <= cs[k]))
near = en.every(units, lambda i: abs(g(0, i) - h(0, i)) <= eps)

claim = en.every(units, lambda i: abs(g(L, i) - h(L, i)) <= eps * en.product_of(cs, lambda c: c))
on = [is_forward_pass(g), is_forward_pass(h), norms, near]
expected = "proved"
