"""After Zhang, Weng, Chen, Hsieh, Daniel 2018 (CROWN), the linear upper bound for one layer, with a typo.

Let each pre-activation z lie in [l, u] with l < 0 < u. Replace relu(z) by the chord where the outer weight is
positive, and by alpha * z, 0 <= alpha <= 1, where it is negative: this bounds the output from above. The
typo: the chord is written u z / (u - l) - l / (u - l), and should be u (z - l) / (u - l).
"""

import exactnets as en
from exactnets import relu

units = en.sequence("units", of=5)  # a row is (weight, z, l, u, alpha)


def relaxed(row):
    w, z, low, up, alpha = (row[k] for k in range(5))
    return relu(w) * (up * z - low) / (up - low) - relu(-w) * alpha * z


unstable = en.every(units, lambda r: (r[2] < 0) & (r[3] > 0) & (r[2] <= r[1]) & (r[1] <= r[3]))
slopes = en.every(units, lambda r: (r[4] >= 0) & (r[4] <= 1))

claim = en.total(units, lambda r: r[0] * relu(r[1])) <= en.total(units, relaxed)
on = [unstable, slopes]
expected = "refuted"
