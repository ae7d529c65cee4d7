"""After Lin and Jegelka 2018 (ResNet with one-neuron hidden layers), the adjustment of the level sets.
For all M and heights |h_k| <= H, M residual blocks of one unit each, run from the top level down, send
the level (k + 1) H to h_k for every k = 1..M, and leave 0 in place.
"""

import exactnets as en
from exactnets import relu


def adjust(start, hs, H):
    """hs[k - 1] is h_k."""

    def block(r, i):
        k = hs.length - i
        return r + (hs[k - 1] - (k + 1) * H) / H * relu(r - k * H)

    return en.recurrence(start, block).over(en.upto(hs.length))


hs, H, j = en.sequence("hs"), en.variable("H"), en.size("j")

claim = (adjust((j + 1) * H, hs, H) == hs[j - 1]) & (adjust(0, hs, H) == 0)
on = [H > 0, en.every(hs, lambda h: abs(h) <= H), j >= 1, j <= hs.length]
expected = "proved"
