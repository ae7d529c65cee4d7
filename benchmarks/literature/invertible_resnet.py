"""After Behrmann, Grathwohl, Chen, Duvenaud, Jacobsen 2019 (Invertible residual networks), in one dimension.
For all depths L, if each branch has |v w| <= c < 1, the net scales distances by (1 - c)^L to (1 + c)^L.
"""

import exactnets as en
from exactnets import relu


def net(x, blocks):
    """A row is (v, w, b)."""
    return en.recurrence(x, lambda h, row: h + row[0] * relu(row[1] * h + row[2])).over(blocks)


x, y, c = en.variables("x y c")
blocks = en.sequence("blocks", of=3)
L, apart = blocks.length, abs(net(x, blocks) - net(y, blocks))

claim = ((1 - c) ** L * abs(x - y) <= apart) & (apart <= (1 + c) ** L * abs(x - y))
on = [c >= 0, c < 1, en.every(blocks, lambda row: abs(row[0] * row[1]) <= c)]
expected = "proved"
