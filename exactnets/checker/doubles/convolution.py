"""A convolution in floats, which stands wherever a level's matrix would."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..tensors import Windows

_MOST_READ = 2**25
"""At one time, unless one vector takes more."""


@dataclass(frozen=True)
class Convolution:
    """Each entry of a product is a sum of the same terms as with the matrix, and of exact zeros."""

    kernel: Any
    """(groups, output channels of a group, its input channels times taps)"""
    windows: Windows
    is_transposed: bool = False

    __array_ufunc__ = None  # So that NumPy leaves `array @ self` to this class.

    @property
    def shape(self) -> tuple[int, int]:
        (groups, outputs, reads), windows = self.kernel.shape, self.windows
        sides = groups * outputs * windows.count, groups * reads // windows.taps * windows.area
        return sides[::-1] if self.is_transposed else sides

    @property
    def size(self) -> int:
        """The number of products."""
        return int(self.kernel.size * self.windows.count)

    @property
    def readings(self) -> int:
        """How many numbers the taps read of one vector."""
        return int(self.size // self.kernel.shape[1])

    @property
    def T(self) -> Convolution:
        return replace(self, is_transposed=not self.is_transposed)

    def __abs__(self) -> Convolution:
        return replace(self, kernel=abs(self.kernel))

    def max(self) -> Any:
        return self.kernel.max()

    def __matmul__(self, values: Any) -> Any:
        if values.ndim == 1:
            return (self @ values[:, None])[:, 0]
        (groups, outputs, reads), windows, n = self.kernel.shape, self.windows, values.shape[1]
        if not n:
            return np.zeros((self.shape[0], 0), values.dtype)
        if n > (step := max(1, _MOST_READ // self.readings)):
            return np.concatenate([self @ values[:, first : first + step] for first in range(0, n, step)], 1)
        if self.is_transposed:
            read = self.kernel.swapaxes(1, 2) @ values.reshape(groups, outputs, -1)
            return windows.scatter(read.reshape(-1, windows.taps, windows.count * n))
        return (self.kernel @ windows.gather(values).reshape(groups, reads, -1)).reshape(-1, n)

    def __rmatmul__(self, rows: Any) -> Any:
        return (self.T @ rows.T).T

    @cached_property
    def columns(self) -> Any:
        """For each group and then each window, the column that each of a kernel's weights meets, or -1 for padding."""
        groups, _, reads = self.kernel.shape
        numbers = np.arange(self.shape[1], dtype=np.int32)[:, None]
        return (
            self.windows.gather(numbers, -1)
            .reshape(groups, reads, -1)
            .swapaxes(1, 2)
            .reshape(-1, reads)
            .copy()
        )

    def places(self, rows: Any) -> Any:
        """Where each of these rows is in `columns`."""
        count = self.windows.count
        return rows // (count * self.kernel.shape[1]) * count + rows % count

    def __getitem__(self, rows: Any) -> Any:
        """These rows of the matrix."""
        return (np.arange(self.shape[0]) == rows[:, None]).astype(self.kernel.dtype) @ self
