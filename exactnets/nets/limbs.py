"""Exact products of float matrices with long integers, in BLAS (Ozaki, Ogita, Oishi and Rump, 2012).

Both factors are cut into limbs so short that doubles hold every sum of their products.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def exact_product(
    values: Array, layout: Callable[[Array], Any], terms: int, integers: Array, bits: int
) -> tuple[Array, int]:
    """The matrix `layout(values)` times integers of at most `bits` bits, and the denominator of the result.

    No row of the matrix has more than `terms` entries.
    """
    step, count = 53 - 16 - terms.bit_length(), bits // 16 + 1
    right = _limbs(integers, count).reshape(len(integers), -1)
    rest = values.astype(float)
    total: Any = 0
    exponent = None
    while largest := max(rest.max(), -rest.min()):
        lower = math.frexp(largest)[1] - step
        limb = np.trunc(np.ldexp(rest, -lower))
        product = _joined((layout(limb) @ right).reshape(-1, count)).reshape(-1, integers.shape[1])
        total = product if exponent is None else (total << (exponent - lower)) + product
        rest -= np.ldexp(limb, lower, out=limb)
        exponent = lower
    assert exponent is not None, "a large array has a non-zero entry, or else is sparse and small"
    return (total << exponent, 1) if exponent >= 0 else (total, 1 << -exponent)


def _limbs(integers: Array, count: int) -> Array:
    """A row of doubles for each integer: its digits in base 2^16, of which the last keeps the sign."""
    content = b"".join([int(x).to_bytes(2 * count, "little", signed=True) for x in integers.ravel().tolist()])
    digits = np.frombuffer(content, "<u2").reshape(-1, count)
    limbs = digits.astype(float)
    limbs[:, -1] = digits[:, -1].view("<i2")
    return limbs


def _joined(limbs: Array) -> Array:
    """The integer of each row of limbs, which may be of any size up to 2^53."""
    columns = limbs.T.astype(np.int64, order="C")
    digits, carry = np.empty((len(columns) + 3, len(limbs)), "<u2"), np.zeros(len(limbs), np.int64)
    for place, digit in enumerate(digits):
        if place < len(columns):
            carry += columns[place]
        digit[:] = carry & 0xFFFF
        carry >>= 16
    rows = np.ascontiguousarray(digits.T).view(f"V{2 * len(digits)}").ravel().tolist()
    return np.array([int.from_bytes(row, "little", signed=True) for row in rows], object)
