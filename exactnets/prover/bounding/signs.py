"""The search over the signs of ReLUs: one node's subtree, from linear programs to nodes of a certificate."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactnets.checker.doubles import Array, FloatNet, Level, Regions
from exactnets.prover.bounding import attack, pivots
from exactnets.prover.bounding.branching import Branch, Branching
from exactnets.prover.bounding.compiling import wait_for
from exactnets.prover.bounding.frontier import Growth, Open, by_least_row, relaxing_work, shortened, written
from exactnets.prover.bounding.passes import backward, by_default_slopes
from exactnets.prover.bounding.relaxation import Relaxation

_HANDED_UNSTABLE = 4
"""A tie goes to the exact rules once at most this many ReLUs have an open sign."""
_POINTS = 2000


def split_signs(
    net: FloatNet, node: Open, growth: Growth, until: float, tick: Callable[[], None]
) -> tuple[Array, Array]:
    """Work on the node until the growth has taken about that much work. Returns points and their margins."""
    region = node.region.take([0])
    levels = net.relax(region, np.array([True]), tick)
    growth.work += relaxing_work(net, region)
    entry: list[Any] = [None, 1, []]
    growth.nodes[node.path] = entry
    tops, slopes = net.combine(levels, np.zeros(net.rows, int), np.eye(net.rows), None)
    points = list(np.where(slopes > 0, levels[0].high, levels[0].low)[:_POINTS])
    for case in np.flatnonzero(region.cases[0]).tolist():
        if (tops[net.cases[case]] < 0).any():
            entry.append(by_least_row(case, tops[net.cases[case]]))
            region.cases[0, case] = False
    cases = np.flatnonzero(region.cases[0])
    if len(cases) > 1:
        # Each case does best with splits of its own. The likeliest to hold a point goes first.
        case = max(cases.tolist(), key=lambda case: tops[net.cases[case]].min(initial=np.inf))
        _split(net, node._replace(region=region), net.starts[-1] + int(case), growth)
    elif len(cases) and not net.cases[cases[0]]:
        entry[:3] = "branch", 1, _settled(net, region)
    elif len(cases):
        wait_for(pivots.penalties, tick)
        relaxation = Relaxation(net, region, int(cases[0]))

        def go_on(solution: Array) -> bool:
            if len(points) < _POINTS:
                points.append(relaxation.point(solution))
            return growth.work + branching.work < until

        branching = Branching(relaxation, go_on, tick)
        tree = branching.run(None if node.activity is None else node.activity[relaxation.relus])
        growth.work += branching.work
        activity = np.zeros(net.starts[-1])
        activity[relaxation.relus] = branching.activity
        points += _record(
            net, node._replace(region=region, activity=activity), relaxation, tree, growth, tick
        )
    found = np.array(points).reshape(len(points), net.inputs)
    return found, attack.margins(net, found)


def _split(net: FloatNet, node: Open, split: int, growth: Growth) -> None:
    growth.nodes[node.path][0] = split
    halves = net.halves(node.region, np.array([split]))
    growth.left += [node._replace(path=2 * node.path + side, region=halves.take([side])) for side in (0, 1)]


def _record(
    net: FloatNet, root: Open, relaxation: Relaxation, tree: Branch, growth: Growth, tick: Callable[[], None]
) -> list[Array]:
    """Write out the tree, but leave open the leaves that the checker would not close. Returns their points."""
    leaves, stack = [], [(tree, root.path, root.region)]
    while stack:
        branch, path, region = stack.pop()
        if not branch.halves:
            leaves.append((branch, root._replace(path=path, region=region)))
            continue
        split = int(relaxation.relus[branch.relu])
        growth.nodes.setdefault(path, [None, 0, []])[0] = split
        below, above = region.high.copy(), region.low.copy()
        below[0, split] = above[0, split] = 0
        stack.append((branch.halves[0], 2 * path, region._replace(high=below)))
        stack.append((branch.halves[1], 2 * path + 1, region._replace(low=above)))
    growth.left += [node for branch, node in leaves if branch.duals is None]
    solved = [(branch.duals, branch, node) for branch, node in leaves if branch.duals is not None]
    points = []
    for first in range(0, len(solved), net.batch):
        part = solved[first : first + net.batch]
        regions = Regions(*map(np.concatenate, zip(*(node.region for *_, node in part), strict=True)))
        found = _closing(net, regions, relaxation, [duals for duals, *_ in part], tick)
        for (_, branch, node), combination in zip(part, found, strict=True):
            if combination:
                growth.nodes.setdefault(node.path, [None, 0, []]).append(combination)
                continue
            if branch.tie:
                entry = growth.nodes.setdefault(node.path, [None, 0, []])
                entry[0], entry[2] = (relaxation.case, branch.tie), _settled(net, node.region)
                continue
            points += [] if branch.solution is None else [relaxation.point(branch.solution)]
            gaps = np.where(net.is_relu, np.minimum(-node.region.low[0], node.region.high[0]), 0)
            if node.path != root.path:
                growth.left.append(node)
            elif (gaps > 0).sum() > _HANDED_UNSTABLE:
                _split(net, node, int(gaps.argmax()), growth)
            else:
                growth.nodes[node.path][:3] = "branch", 1, _settled(net, node.region)
    return points


def _closing(
    net: FloatNet, regions: Regions, relaxation: Relaxation, duals: list[Array], tick: Callable[[], None]
) -> list[list[Any] | None]:
    """For each region, a combination that closes it, with short numbers if those do."""
    case, owner = int(regions.cases[0].argmax()), np.arange(len(duals))
    rows = net.cases[case]
    levels = net.relax(regions, np.zeros(len(duals), bool), tick)
    weights, chosen = np.zeros((len(duals), net.rows)), np.full(regions.low.shape, np.nan)
    weights[:, rows], chosen[:, relaxation.relus] = map(
        np.array, zip(*map(relaxation.combination, duals), strict=True)
    )
    scale = (
        9999 / np.maximum(np.maximum(weights.max(1), np.nanmax(abs(chosen), 1, initial=0)), 1e-200)[:, None]
    )
    weights, chosen = weights * scale, chosen * scale
    _drop_defaults(net, levels, weights, chosen)
    found: list[list[Any] | None] = [None] * len(duals)
    for rounded in (np.round, shortened, np.asarray):
        short = rounded(weights), rounded(chosen)
        for row in np.flatnonzero(net.combine(levels, owner, *short)[0] < 0).tolist():
            found[row] = found[row] or written(case, short[0][row, rows], short[1][row])
        if all(found):
            break
    return found


def _drop_defaults(net: FloatNet, levels: list[Level], weights: Array, chosen: Array) -> None:
    """Unlist, in place, the coefficients that the checker would choose by itself."""

    def through(k: int, a: Array) -> Array:
        default, given = by_default_slopes(levels)(k, a), chosen[:, net.spans[k]]
        given[abs(given - default) < 1e-7] = np.nan
        return np.where(np.isnan(given), default, given)

    backward(net, weights, through)


def _settled(net: FloatNet, region: Regions) -> list[list[Any]]:
    """The facts of a leaf for the exact rules: its box, and the signs that are known."""
    ends = []
    for index, (low, high) in enumerate(zip(region.low[0].tolist(), region.high[0].tolist(), strict=True)):
        if index < net.inputs:
            ends += [[index, 1, low], [index, -1, high]]
        elif net.is_relu[index] and (low >= 0 or high <= 0):
            ends.append([index, 1 if low >= 0 else -1, 0])
    return ends
