"""An array of rationals: listed as text, or held in binary under a digest."""

import struct
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from math import isfinite, isqrt, prod
from typing import Any

from ..data import read_ratio, require

MAX_SIDE = 2**31
_CODES = {"values": {"f2": "e", "f4": "f", "f8": "d"}, "positions": {"u4": "I", "u8": "Q"}}
_UNSORTED = "an array's positions must increase, lie within it, and be as many as its values"


class Array:
    """The entries are values / denominator, row by row. With positions, all other entries are 0."""

    def __init__(self, data: Any, store: Mapping[str, bytes], ndim: int) -> None:
        require(
            data.keys() <= {"shape", "values", "positions", "denominator"}, "an array has an unknown field"
        )
        self.data, self.store, self.shape = data, store, tuple(data["shape"])
        is_shape = len(self.shape) == ndim and all(type(n) is int and 0 <= n < MAX_SIDE for n in self.shape)
        require(is_shape, f"an array needs a shape of {ndim} whole number(s)")
        self.denominator, below = read_ratio(data.get("denominator", "1"))
        require(below == 1 and 0 < self.denominator < 2**53, "an array's denominator is from 1 to 2^53 - 1")

    def _binary(self, field: str) -> tuple[str, bytes]:
        kind, _, name = self.data[field].partition(":")
        require(name in self.store, "the content of an array is missing")
        require(
            kind in _CODES[field] and not len(self.store[name]) % int(kind[1]), "an array has the wrong type"
        )
        return _CODES[field][kind], self.store[name]

    def _listed(self, field: str) -> Sequence[Any]:
        if isinstance(listed := self.data[field], list):
            return listed
        code, content = self._binary(field)
        return struct.unpack(f"<{len(content) // struct.calcsize('<' + code)}{code}", content)

    def numerators(self) -> tuple[Sequence[int], Sequence[float | Fraction]]:
        """The positions, and the value at each before the division. A float stands for its exact value."""
        values, size = self._listed("values"), prod(self.shape)
        if isinstance(self.data["values"], list):
            read = {text: Fraction(*read_ratio(text)) for text in set(values)}
            values = [read[text] for text in values]
        else:
            require(all(map(isfinite, values)), "an array holds an infinity or a NaN")
        positions = self._listed("positions") if "positions" in self.data else range(size)
        is_sorted = isinstance(positions, range) or all(
            type(b) is int and a < b for a, b in pairwise([-1, *positions, size])
        )
        require(is_sorted and len(positions) == len(values), _UNSORTED)
        return positions, values

    def rows(self, number: Callable[[int, int], Any]) -> list[list[tuple[int, Any]]]:
        """For each row its non-zero entries, as (column, number(p, q)). A vector is one row."""
        rows: list[list[tuple[int, Any]]] = [[] for _ in range(prod(self.shape[:-1]))]
        for position, value in zip(*self.numerators(), strict=True):
            if value:
                (row, column), (p, q) = divmod(position, self.shape[-1]), value.as_integer_ratio()
                rows[row].append((column, number(p, q * self.denominator)))
        return rows

    def entries(self, number: Callable[[int, int], Any]) -> list[Any]:
        """All of them, zeros too."""
        entries = [number(0, 1)] * prod(self.shape)
        for row, listed in enumerate(self.rows(number)):
            for column, value in listed:
                entries[row * self.shape[-1] + column] = value
        return entries

    def in_numpy(self) -> tuple[Any, Any]:
        """What `numerators` gives, but the values first, and None for all positions. Binary values are not copied."""
        import numpy as np

        if isinstance(self.data["values"], list) or isinstance(self.data.get("positions"), list):
            listed, numbers = self.numerators()
            values: Any = np.array(numbers, object if isinstance(self.data["values"], list) else float)
            return values, np.array(listed, np.int64) if "positions" in self.data else None
        code, content = self._binary("values")
        values, positions = np.frombuffer(content, f"<{code}"), None
        require(np.isfinite(values).all(), "an array holds an infinity or a NaN")
        if "positions" in self.data:
            code, content = self._binary("positions")
            positions = np.frombuffer(content, f"<{code}").astype(np.int64)
            ends = np.concatenate([[-1], positions, [prod(self.shape)]])
            require((ends[:-1] < ends[1:]).all(), _UNSORTED)
        require(len(values) == (prod(self.shape) if positions is None else len(positions)), _UNSORTED)
        return values, positions


def root_ends(square: Any, bits: int) -> tuple[Fraction, Fraction]:
    """low <= sign(q) sqrt(|q|) <= high, with a relative gap of at most 2^-bits, and none if the root is rational."""
    a, b = abs(int(square.numerator)), int(square.denominator)
    low = high = Fraction(isqrt(a), isqrt(b))
    if low * low != Fraction(a, b):
        shift = bits + 1 + max(0, b.bit_length() - a.bit_length())
        low = Fraction(isqrt((a << 2 * shift) // b), 1 << shift)
        high = low + Fraction(1, 1 << shift)
    return (low, high) if square >= 0 else (-high, -low)
