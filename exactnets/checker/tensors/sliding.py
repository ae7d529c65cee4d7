"""What a convolution and a maximum over windows mean, in terms of affine maps and ReLUs."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

from ..data import require
from .arrays import Array
from .windows import Windows

MAX_LISTED = 20_000_000


class Filters:
    """A convolution as a linear map. `kernel` has a row for each output channel: its group's channels by taps."""

    def __init__(self, kernel: Array, groups: int, windows: Windows, size: int) -> None:
        self.kernel, self.groups, self.windows = kernel, groups, windows
        outputs, reads = kernel.shape
        fits = type(groups) is int and 0 < groups <= outputs and not outputs % groups
        fits = fits and not reads % windows.taps and reads // windows.taps * groups == windows.channels(size)
        require(fits, "a convolution's kernel does not fit its source and its groups")
        self.shape = outputs * windows.count, size

    def rows(self, number: Callable[[int, int], Any]) -> list[list[tuple[int, Any]]]:
        """As `Array.rows`. Only rules that reason about single units ask."""
        windows, (outputs, reads) = self.windows, self.kernel.shape
        require(self.shape[0] * reads <= MAX_LISTED, f"a convolution to open is past {MAX_LISTED:,} products")
        entries, rows = [dict(found) for found in windows.entries()], []
        for output, weights in enumerate(self.kernel.rows(number)):
            first = output // (outputs // self.groups) * (reads // windows.taps)
            listed = [(*divmod(column, windows.taps), weight) for column, weight in weights]
            rows += [
                [((first + channel) * windows.area + at[tap], w) for channel, tap, w in listed if tap in at]
                for at in entries
            ]
        return rows


class Repeated(Array):
    """A vector with each entry of another so many times in a row: the bias of each unit, from that of each channel."""

    def __init__(self, each: Array, times: int) -> None:
        self.each, self.times = each, times
        self.shape, self.denominator = (each.shape[0] * times,), each.denominator

    def numerators(self) -> tuple[Sequence[int], Sequence[float | Fraction]]:
        positions, values = self.each.numerators()
        steps = range(self.times)
        return [p * self.times + step for p in positions for step in steps], [
            v for v in values for _ in steps
        ]

    def in_numpy(self) -> tuple[Any, Any]:
        import numpy as np

        values, positions = self.each.in_numpy()
        spread = (
            None if positions is None else (positions[:, None] * self.times + np.arange(self.times)).ravel()
        )
        return values.repeat(self.times), spread


def rounds(windows: Windows, size: int) -> Iterator[list[tuple[int, int]]]:
    """A knockout in each window. A round lists pairs i <= j of the last round's winners, or at first of the source.

    Neighbours meet, and an odd one out meets itself. The last round has one pair for each window.
    """
    entries = [[entry for _, entry in found] for found in windows.entries()]
    require(all(entries), "a window of a maximum holds no entry")
    players: list[Sequence[int]] = [
        [first + entry for entry in own] for first in range(0, size, windows.area) for own in entries
    ]
    while True:
        pairs = [(own[k], own[min(k + 1, len(own) - 1)]) for own in players for k in range(0, len(own), 2)]
        yield pairs
        if len(pairs) == len(players):
            return
        ends = accumulate(((len(own) + 1) // 2 for own in players), initial=0)
        players = [range(a, b) for a, b in pairwise(ends)]
