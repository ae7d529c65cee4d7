"""What convolutions and maxima have in common."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from exactnets.checker.tensors import MAX_READINGS, MAX_TAPS, Axis, Windows
from exactnets.nets.blocks.block import Block


def limit_windows(channels: int, axes: Sequence[Axis]) -> None:
    taps, count = math.prod(axis.width for axis in axes), math.prod(axis.windows for axis in axes)
    if taps > MAX_TAPS or channels * max(taps * count, math.prod(axis.side for axis in axes)) > MAX_READINGS:
        raise ValueError(f"the windows are past the limits of {MAX_TAPS:,} taps or {MAX_READINGS:,} readings")


@dataclass(frozen=True)
class Windowed(Block):
    source: int
    channels: int
    """Those of the source."""
    axes: tuple[Axis, ...]

    @cached_property
    def windows(self) -> Windows:
        limit_windows(self.channels, self.axes)
        return Windows(self.listed_axes)

    @property
    def listed_axes(self) -> list[list[int]]:
        return [list(axis) for axis in self.axes]

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.source,)

    def moved(self, place: Callable[[int], int]) -> Self:
        return replace(self, source=place(self.source))

    def require_fit(self, sizes: Sequence[int]) -> None:
        if self.channels * self.windows.area != sizes[self.source]:
            raise ValueError(
                f"{sizes[self.source]} entries are not {self.channels} channel(s) of the windows' sides"
            )
