"""Erratum 7 to the preprint of Lin, Wang and Zhou: Lemma 1 and (21).

No function interpolates unless equal inputs have equal labels.
"""

import exactnets as en
from exactnets import constructions as c

x, f = en.variables("x f")
X, y = [[0], [0]], [0, 1]

# The risk (3) of any function depends on its value f at 0 alone.
least = en.minimize(sum((f - label) ** 2 for label in y) / len(y))
best = c.shallow_interpolant([[0]], [least.point[f]])
risk = sum((best(row) - label) ** 2 for row, label in zip(X, y, strict=True)) / len(y)
scope = f"the least risk is {least.value}, and a net attains it"
en.report("Erratum 7: counterexample to Lemma 1", en.Evidence("computed", scope, risk == least.value > 0))

net = c.shallow_interpolant(X, [1, 1])
en.report("Erratum 7: repair, same inputs, equal labels", en.prove(en.implies(x == 0, net(x) == 1)))

a, b = en.variables("a b")
needed = en.prove(en.implies((f - a) ** 2 + (f - b) ** 2 <= 0, a == b))
en.report("Erratum 7: repair, risk 0 needs equal labels", needed)
