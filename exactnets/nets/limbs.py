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
    values: Array, layout: Callable[[Array], Any], integers: Array, bits: int
) -> tuple[Array, int]:
    """The matrix `layout(values)` times integers of at most `bits` bits, and the denominator of the result."""
    step = (53 - len(integers).bit_length()) // 2
    shifts = range(0, bits + 1, step)
    # The last limb keeps the sign.
    limbs = [(integers >> shift) & ((1 << step) - 1) for shift in shifts[:-1]] + [integers >> shifts[-1]]
    right = np.concatenate(limbs, axis=1).astype(float)
    rest = values.astype(float)
    total: Any = 0
    exponent = None
    while largest := max(rest.max(), -rest.min()):
        lower = math.frexp(largest)[1] - step
        limb = np.trunc(np.ldexp(rest, -lower))
        parts = np.split((layout(limb) @ right).astype(np.int64).astype(object), len(shifts), axis=1)
        product = sum(part << shift for part, shift in zip(parts, shifts, strict=True))
        total = product if exponent is None else (total << (exponent - lower)) + product
        rest -= np.ldexp(limb, lower, out=limb)
        exponent = lower
    assert exponent is not None, "a large array has a non-zero entry, or else is sparse and small"
    return (total << exponent, 1) if exponent >= 0 else (total, 1 << -exponent)
