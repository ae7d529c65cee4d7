"""Sweeps: many bounds on one region, each with its own slopes, and perhaps with its own splits of ReLUs.

An aim (j, side, end) says that side (z_j - end) >= 0 wherever the sweep's rows are >= 0. A tree of splits covers the
region. On a leaf, each split gives a term z or -z that is >= 0 there, and makes its ReLU linear. So it is enough that

    -side (z_j - end) + (multipliers . rows) + (pulls . those terms) <= 0

on each leaf, for multipliers and pulls >= 0. A sweep without aims has one tree, and the sum without its first term must
be < 0. Then the rows cannot all be >= 0.
"""

import struct
import zlib
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..data import pick, require
from .layout import HUGE, Layout

End = tuple[int, int, float]
FREE, OFF, ON = 0, 1, 2
WHOLE_SLOPE = 255
MAX_SLOPES = 2**30
"""In all the sweeps of a step. They are compressed, so the size of a file does not limit them."""
_FIELDS = {"relus", "rows", "aims", "splits", "slopes", "multipliers", "pulls"}


class Sweep(NamedTuple):
    relus: list[int]
    rows: list[int]
    aims: list[End]
    splits: Sequence[int]
    """The trees, depth first: the place of a ReLU among `relus`, or -1 for a leaf."""
    slopes: bytes
    """For each leaf and listed ReLU, s in relu(z) >= s z / WHOLE_SLOPE."""
    multipliers: bytes
    """Floats, for each leaf and row."""
    pulls: bytes
    """Floats, for each leaf and each ReLU that is split on the way to it, in the order of `relus`."""

    def leaves(self) -> Iterator[tuple[int, bytes]]:
        """For each leaf, its tree, and FREE, OFF or ON for each listed ReLU."""
        tree = -1
        stack: list[bytes] = []
        for split in self.splits:
            if not stack:
                tree, stack = tree + 1, [bytes(len(self.relus))]
            states = stack.pop()
            if split == -1:
                yield tree, states
            else:
                pick(self.relus, split)
                stack += [states[:split] + bytes([state]) + states[split + 1 :] for state in (ON, OFF)]
        require(not stack and tree + 1 == max(len(self.aims), 1), "a sweep needs one whole tree for each aim")

    def apply(self, low: Any, high: Any, cases: set[int], layout_cases: list[list[int]]) -> set[int]:
        """Draw its conclusion: narrow the ranges in place, and return the cases that stay open."""
        others = {case for case in cases if not set(self.rows) <= set(layout_cases[case])}
        require(not (self.aims and others), "a sweep narrows ranges by a row that some open case lacks")
        narrow(low, high, self.aims)
        return cases if self.aims else others

    def depth(self, starts: list[int]) -> int:
        """How many levels it reads. Its rows count as one more, after all the others."""
        last = max([*self.relus[-1:], *(j for j, _, _ in self.aims)], default=0)
        return len(starts) if self.rows else bisect_right(starts, last)


def narrow(low: Any, high: Any, ends: Iterable[End]) -> None:
    for j, side, end in ends:
        if side > 0:
            low[j] = max(low[j], end)
        else:
            high[j] = min(high[j], end)


def read_sweep(data: Any, layout: Layout, room: int) -> Sweep:
    """It may hold `room` slopes. The numbers of its leaves are checked where they are used."""
    require(data.keys() == _FIELDS, "a sweep has the wrong fields")
    relus, rows = list(data["relus"]), list(data["rows"])
    require(all(map(layout.is_relu, relus)), "a listed value is not a ReLU")
    for row in rows:
        pick(range(layout.sizes[-1]), row)
    require(
        all(a < b for listed in (relus, rows) for a, b in pairwise(listed)), "a sweep's lists must increase"
    )
    splits = unpacked("i", b64decode(data["splits"], validate=True))
    count, aims = splits.count(-1), read_ends(data["aims"], layout)
    # Each split holds a state for each listed ReLU until its leaves come, so splits are limited with the slopes.
    require(len(splits) == 2 * count - max(len(aims), 1), "a sweep needs one whole tree for each aim")
    require(count * len(relus) <= room, f"a step is past the limit of {MAX_SLOPES:,} slopes")
    stream = zlib.decompressobj()
    try:
        slopes = stream.decompress(b64decode(data["slopes"], validate=True), count * len(relus) + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    multipliers, pulls = (b64decode(data[field], validate=True) for field in ("multipliers", "pulls"))
    require(
        stream.eof and len(slopes) == count * len(relus) and len(multipliers) == 4 * count * len(rows),
        "each leaf needs a slope for each listed ReLU, and a multiplier for each listed row",
    )
    return Sweep(relus, rows, aims, splits, slopes, multipliers, pulls)


def read_ends(data: Any, layout: Layout) -> list[End]:
    ends = [(index, side, read_number(end)) for index, side, end in data]
    for index, side, _ in ends:
        pick(layout.polys, index)
        require(type(side) is int and abs(side) == 1, "a side is 1 or -1")
    return ends


def read_number(value: Any) -> float:
    require(type(value) in (int, float) and abs(value) <= HUGE, "a tree holds plain numbers up to 2^100")
    return float(value)


def unpacked(code: str, content: bytes) -> tuple[Any, ...]:
    require(not len(content) % 4, "a sweep's numbers take four bytes each")
    return struct.unpack(f"<{len(content) // 4}{code}", content)
