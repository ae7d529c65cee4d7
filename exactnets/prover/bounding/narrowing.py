"""A region, and the sweeps that have narrowed it. The first are plain substitution, and need no compiled code."""

import zlib
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from exactnets.checker.bounds import INTERVALS, End, narrow
from exactnets.checker.doubles import Array, Convolution, FloatNet, Leaves, Level, Regions, Sweeper
from exactnets.prover.bounding.frontier import varies
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import results_of

_SHARED_FROM = SECOND / 20


def packed(
    relus: Sequence[int],
    rows: Sequence[int],
    aims: list[End],
    splits: list[int],
    leaves: Iterable[Sequence[bytes]],
) -> dict[str, Any]:
    """A sweep as it stands in a certificate. Each leaf gives its slopes, multipliers and pulls."""
    stream, slopes, multipliers, pulls = zlib.compressobj(strategy=zlib.Z_RLE), [], [], []
    for leaf in leaves:
        slopes.append(stream.compress(leaf[0]))
        multipliers.append(leaf[1])
        pulls.append(leaf[2])
    binary = {
        "splits": [np.array(splits, "<i4").tobytes()],
        "slopes": [*slopes, stream.flush()],
        "multipliers": multipliers,
        "pulls": pulls,
    }
    listed = {"relus": list(map(int, relus)), "rows": list(map(int, rows)), "aims": list(map(list, aims))}
    return listed | {name: b64encode(b"".join(parts)).decode() for name, parts in binary.items()}


class Narrowing:
    def __init__(self, net: FloatNet, root: Regions, budget: Budget, executor: Executor | None) -> None:
        self.net, self.region, self.budget, self.executor = net, root.take([0]), budget, executor
        self.sweeps: list[dict[str, Any]] = []

    def levels(self, depth: int | None = None) -> list[Level]:
        """As the checker will have them before a sweep that reads so many."""
        self.budget.tick(300 * len(self.net.spans) + self.net.n_weights / 2000)
        return self.net.relax(self.region, np.array([INTERVALS]), self.budget.keep_time, depth)

    def open_relus(self, levels: list[Level]) -> Array:
        """Those of the last of the levels."""
        low, high, slack = (field[0] for field in levels[-1][:3])
        return (
            np.flatnonzero((low < 0) & (high > 0) & varies(low, high, slack))
            + self.net.starts[len(levels) - 1]
        )

    def add(self, sweep: dict[str, Any]) -> None:
        if sweep["aims"]:
            self.sweeps.append(sweep)
            narrow(self.region.low[0], self.region.high[0], sweep["aims"])

    def run(self, tasks: list[Callable[..., Any]], work: float) -> list[Any]:
        """Tasks that take about that much work in all."""
        return list(results_of(tasks, self.executor if work >= _SHARED_FROM else None, self.budget))

    def substitute(self) -> list[Level]:
        net, places = self.net, _places(self.net)
        for k in range(2, len(net.spans)):
            if net.floors[k] == 0 and len(relus := self.open_relus(levels := self.levels(k + 1))):
                sweeper = Sweeper(net, levels, [], [])
                relus = relus[np.argsort(places[k][relus - net.starts[k]], kind="stable")]
                work = len(relus) * (
                    sum(w.size for m in net.maps[: k + 1] for w in m.blocks.values()) / 30_000 + 3
                )
                parts = np.array_split(relus, min(len(relus), 1 + int(work / _SHARED_FROM)))
                found = self.run([partial(_ends, sweeper, part) for part in parts], work)
                aims = [aim for side in (0, 1) for own in found for aim in own[side]]
                self.add(packed([], [], aims, [-1] * len(aims), []))
                self.budget.tick(work)
        return self.levels()


def _places(net: FloatNet) -> list[Array]:
    """For each level, an input that each unit reads. Bounds that come in this order share their cones."""
    places = [np.arange(net.inputs)]
    for blocks, bias in net.maps[1:]:
        places.append(np.zeros(len(bias), int))
        for i, weights in list(blocks.items())[:1]:
            if isinstance(weights, Convolution):
                firsts = weights.columns.max(1)[weights.places(np.arange(len(bias)))]
                places[-1] = places[i][firsts]
            elif not isinstance(weights, np.ndarray) and weights.nnz:
                places[-1] = places[i][weights.indices[np.minimum(weights.indptr[:-1], weights.nnz - 1)]]
    return places


def depth_of(net: FloatNet, row: int) -> int:
    """The last level that a row reads."""
    blocks = net.maps[-1].blocks
    return max((level for level, weights in blocks.items() if abs(weights[np.array([row])]).sum()), default=0)


def better_ends(
    level: Level, start: int, values: Array, signs: Array, tops: Array
) -> tuple[list[End], Array]:
    """The ends that these tops improve on a level of one region, and which tops those are. Tops rise in place."""
    low, high, slack = (field[values - start] for field in level[:3])
    tops += 1e-9 * (high - low) + slack  # Sums in another order round another way.
    kept = tops < np.where(signs > 0, high, -low)
    return list(zip(*(field[kept].tolist() for field in (values, -signs, signs * tops)), strict=True)), kept


def _ends(sweeper: Sweeper, relus: Array, tick: Callable[[], None] = lambda: None) -> list[list[End]]:
    """First on the side that is nearer to 0, and on the other only if the sign is still open."""
    level, start, found = sweeper.levels[-1], sweeper.starts[len(sweeper.levels) - 1], []
    signs = np.where((level.low + level.high)[relus - start] > 0, -1, 1)
    for _ in range(2):
        none = np.zeros((len(relus), 0), np.uint8)
        tops = sweeper.tops(Leaves(relus, signs, none, none, none, np.zeros(0)), tick)
        found.append(better_ends(level, start, relus, signs, tops)[0])
        relus, signs = relus[tops > 0], -signs[tops > 0]
    return found
