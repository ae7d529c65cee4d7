"""What passes between the search and its tasks. All of it can be pickled."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Regions


class Open(NamedTuple):
    """A node that has yet to be worked on. The least comes first."""

    rank: float
    path: int
    """The root is 1, and the children of p are 2p and 2p + 1."""
    region: Regions
    on_relus: bool
    activity: Array | None = None
    """For each value, how useful splits on it have been nearby."""


@dataclass
class Growth:
    nodes: dict[int, list[Any]] = field(default_factory=dict)
    """By path, as they stand in a certificate."""
    left: list[Any] = field(default_factory=list)
    """Nodes to work on, each with a rank and a path."""
    points: list[Array] = field(default_factory=list)
    """Inputs that meet the facts in floats, or all but."""
    work: float = 0.0


def listing(nodes: dict[int, list[Any]]) -> list[int]:
    """The paths of a finished tree, depth first."""
    paths, stack = [], [1]
    while stack:
        paths.append(path := stack.pop())
        if isinstance(nodes[path][0], int):
            stack += [2 * path + 1, 2 * path]
    return paths


def varies(low: Array, high: Array, slack: Array) -> Array:
    """Whether a range is wider than rounding alone would make it."""
    return high - low > 1e3 * slack


def row_work(net: FloatNet) -> float:
    """Of one substitution."""
    return float(net.n_weights / 20_000 + net.starts[-1] / 200)


def relaxing_work(net: FloatNet, regions: Regions) -> float:
    """About how much work it was to narrow the regions: two substitutions for each ReLU of open sign."""
    is_open = ((regions.low < 0) & (regions.high > 0) & net.is_relu)[:, net.starts[min(2, len(net.spans))] :]
    rows = 2 * int(is_open.sum()) + len(regions.low) * net.rows
    return 300 * len(net.spans) + rows * row_work(net)


def written(case: int, multipliers: Array, chosen: Array | None = None) -> list[Any]:
    """A combination as it stands in a certificate. `chosen` has NaN for the values that are not listed."""
    relus = [] if chosen is None else np.flatnonzero(~np.isnan(chosen)).tolist()
    listed = [relus, _numbers(chosen[relus])] if chosen is not None and relus else []
    return [case, _numbers(multipliers), *listed]


def by_least_row(case: int, tops: Array) -> list[Any]:
    """The combination of one row alone. The top of a sum of rows can exceed the sum of their tops."""
    return written(case, 1.0 * (np.arange(len(tops)) == tops.argmin()))


def _numbers(values: Array) -> list[float]:
    return [int(value) if value.is_integer() else value for value in values.tolist()]


@np.errstate(all="ignore")
def shortened(values: Array) -> Array:
    """Five significant digits."""
    scale = 10.0 ** np.clip(4 - np.floor(np.log10(abs(values))), 0, 22)
    return np.round(values * scale) / scale
