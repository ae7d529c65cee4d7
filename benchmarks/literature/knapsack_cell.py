"""After Hertrich and Skutella 2021 (Provably good solutions to the knapsack problem), the cell of the net.
For a table of any length with entries in [0, 2] and a whole profit q with 1 <= q <= p, three hidden layers
compute the update min(table[p], table[p - q] + s) of the dynamic program.
"""

import exactnets as en
from exactnets import relu


def cell(table, p, q, s):
    def gate(i):
        k = i + 1
        return relu(table[p - k] - relu(2 * (q - k)) - relu(2 * (k - q)))

    selected = en.total(en.upto(p), gate)
    return table[p] - relu(table[p] - selected - s)


table, s = en.sequence("table"), en.variable("s")
p, q = en.size("p"), en.size("q")

claim = cell(table, p, q, s) == en.minimum(table[p], table[p - q] + s)
on = [en.every(table, lambda t: (t >= 0) & (t <= 2)), q >= 1, q <= p, p < table.length, s > 0, s <= 1]
expected = "proved"
