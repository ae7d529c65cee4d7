"""The search for a `twins` step: bound the difference of two nets, and halve the box where that fails."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import combinations, count
from typing import Any

import numpy as np

from exactnets.checker.bounds import Layout
from exactnets.checker.doubles import Array, FloatNet, Lines, leaf_ranges, own_lines
from exactnets.checker.logic import Atoms, Formula
from exactnets.checker.slopes import Cuts, Ends
from exactnets.prover.bounding import attack, boxes
from exactnets.prover.bounding.frontier import row_work
from exactnets.prover.bounding.passes import forward
from exactnets.prover.bounding.tactic import BoxTactic
from exactnets.prover.bounding.turns import GiveUp
from exactnets.prover.cell_search import Offer
from exactnets.prover.outcomes import GaveUp, Why
from exactnets.prover.slopes import pairing
from exactnets.prover.slopes.tree import Node, Tree, Verdict
from exactnets.prover.steps import Proof, node
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.tasks import one_blas_thread

_FEW_INPUTS, _MOST_ROWS, _SUMS = 32, 1024, 3
_PATIENCE, _MOST_HALVINGS = 2 * SECOND, 40
_EARLY = 1.5


def refute(
    atoms: Atoms, facts: list[Formula], offer: Offer, budget: Budget, executor: Executor | None
) -> Proof | GaveUp:
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            return _Twins(atoms, offer, budget, executor, True).refute(facts)
    except (GiveUp, OverflowError) as error:
        return GaveUp(Why.NOTHING, str(error))


def ceiling(layout: Layout, net: FloatNet, tick: Callable[..., None]) -> float:
    """The bound on the last row that needs no halving, or infinity if there are no twins."""
    if not (partners := pairing.partners(layout, net, tick)):
        return np.inf
    lines = own_lines(net, leaf_ranges(net, Ends(layout.low, layout.high), [{}], tick)[0], partners, tick)
    last = np.eye(1, net.starts[-1] + net.rows, net.starts[-1] + net.rows - 1)
    return float(lines.top(np.zeros(1, int), last)[0][0])


class _Twins(BoxTactic):
    """It splits cases and finds the box as the tactic for `bounds` does."""

    def _search(self, facts: list[Formula], ends: boxes.Ends) -> Proof:
        tick, layout = self.budget.tick, self._layout(facts)
        net, box = FloatNet(layout), Ends(layout.low, layout.high)
        partners = pairing.partners(layout, net, tick)
        if not partners or net.rows > _MOST_ROWS or not (net.cases and all(net.cases)):
            raise GiveUp("the nets are not nearly equal")
        judge = Judge(net, box, partners, *_sums(net, box))
        turns = count()

        def hunt() -> float:
            turn = next(turns)
            point, margin = attack.attack(net, *box, turn, min(2**turn, 8), self.budget.keep_time)
            if margin >= 0:
                self._offer(layout, point, ends)
            work: float = (SECOND / 50 + net.n_weights / 5) * min(3**turn, 27)
            tick(work)
            return work

        attacked, wide, limit = hunt(), int(np.less(*box).sum()), -1e-300
        # The root of a large net takes long enough for the other tactics to have their turns.
        first = judge([{}], limit, partial(tick, 300 + 64 * row_work(net)))
        tree = Tree(net, box, first.nodes[0], self.budget, self.executor)
        while not tree.is_within(limit):
            if attacked <= tree.work / 8:
                attacked += hunt()
            parents = list(tree.worst(limit))
            is_stuck = any(tree.nodes[path].split is None for path, _ in parents)
            is_deep = max(path for path, _ in parents).bit_length() > _MOST_HALVINGS * wide
            # Among many inputs, halving gains a little at first and then next to nothing.
            is_futile = (
                wide > _FEW_INPUTS and tree.work > _PATIENCE and tree.bound() > first.nodes[0].bound / 2
            )
            if is_stuck or is_deep or is_futile:
                raise GiveUp("bounds on the difference of the nets leave the claim open")
            for verdict in tree.grow(judge, parents, limit):
                if verdict.point is not None and verdict.value >= 0:
                    self._offer(layout, verdict.point, ends)
                    raise GiveUp("bounds in floats cannot settle a tie")
        pairs = tuple([earlier, later] for later, earlier in partners.items())
        return node(["twins", facts, layout.levels, pairs, tree.listing(limit)])


def _sums(net: FloatNet, box: Ends) -> tuple[Array, list[Array]]:
    """Sums of rows, and those that each case may use: each row alone, and the pairs that stay lowest on a sample."""
    low, high = np.array(box)
    rows = forward(net, np.random.default_rng(0).uniform(low, high, (64, net.inputs)))[-1]
    sums, usable = [[row] for row in range(net.rows)], []
    for case in net.cases:
        pairs = sorted(combinations(case[-40:], 2), key=lambda pair: rows[:, pair].sum(1).max())[:_SUMS]
        usable.append(np.array([*case, *range(len(sums), len(sums) + len(pairs))]))
        sums += map(list, pairs)
    weights = np.zeros((len(sums), net.rows), int)
    for own, listed in zip(weights, sums, strict=True):
        own[listed] = 1
    return weights, usable


@dataclass
class Judge:
    net: FloatNet
    box: Ends
    partners: dict[int, int]
    weights: Array
    usable: list[Array]

    @np.errstate(all="ignore")
    def __call__(self, cuts: list[Cuts], limit: float, tick: Callable[[], None] = lambda: None) -> Verdict:
        """A node's bound is the top of its worst case, with a margin for a checker that rounds in another order."""
        net, (ranges, alive) = self.net, leaf_ranges(self.net, self.box, cuts, tick)
        nodes = [Node(-np.inf, [[0] * len(case) for case in net.cases])] * len(cuts)
        if not len(alive):
            return Verdict(nodes, -np.inf, None, 1000)
        lines, index = own_lines(net, ranges, self.partners, tick), np.arange(len(alive))

        def top(owner: Array, sums: Array) -> tuple[Array, Array]:
            weights = self.weights[sums]
            tops, a = lines.top(owner, np.c_[np.zeros((len(owner), net.starts[-1])), weights])
            return tops + (weights * lines.slack[owner, net.starts[-1] :]).sum(1), a

        tops = np.stack([top(index, np.full(len(index), k))[0] for k in range(len(self.weights))], 1)
        chosen = np.stack([own[tops[:, own].argmin(1)] for own in self.usable], 1)
        worst = chosen[index, np.take_along_axis(tops, chosen, 1).argmax(1)]
        bounds, a = top(index, worst)
        low, high = ranges.low[:, : net.inputs], ranges.high[:, : net.inputs]
        is_open = (ranges.low < 0) & (ranges.high > 0) & net.is_relu
        axes = _influence(net, lines, a, is_open, high - low).argmax(1)
        for row, leaf in enumerate(alive.tolist()):
            multipliers = [
                self.weights[k, case].tolist() for k, case in zip(chosen[row], net.cases, strict=True)
            ]
            can_gain = (is_open[row].any() or len(net.cases[0]) > 1) and (low[row] < high[row]).any()
            nodes[leaf] = Node(float(bounds[row]), multipliers, int(axes[row]) if can_gain else None)
        points = np.r_[np.where(a[:, : net.inputs] > 0, high, low), (low + high) / 2]
        margins = attack.margins(net, points)
        rows = 3 * int(is_open.sum()) + len(alive) * len(self.weights)
        work = 300 * len(net.spans) ** 1.5 + rows * row_work(net)
        return Verdict(nodes, float(margins.max()), points[margins.argmax()], work)


def _influence(net: FloatNet, lines: Lines, a: Array, is_open: Array, width: Array) -> Any:
    """Each input's share in moving the ReLUs of open sign. Weighing those by their gaps made larger trees."""
    score = 1e-3 * abs(a[:, : net.inputs]) * width + 1e-300 * width
    axes = np.argsort(-width.max(0))[:_FEW_INPUTS]
    if (width.max(0) > 0).sum() > _FEW_INPUTS:
        for k, (blocks, _) in enumerate(net.maps[1:-1], 1):
            if 0 in blocks:
                sizes = net.spreads[k][0]
                score += width * (is_open[:, net.spans[k]] / (width @ sizes.T + 1e-300) @ sizes)
        return np.nan_to_num(score)
    moves, depths = [width[:, None] * (axes[:, None] == np.arange(net.inputs))], [0]
    for k, (blocks, bias) in enumerate(net.maps[1:-1], 1):
        move: Any = np.zeros((len(width) * len(axes), len(bias)))
        for i, w in blocks.items():
            move += moves[i].reshape(len(move), -1) @ w.T
        move = move.reshape(len(width), len(axes), -1)
        depths.append(1 + max((depths[i] for i in blocks), default=0))
        shares = is_open[:, net.spans[k]] / (abs(move).sum(1) + 1e-300)
        score[:, axes] += _EARLY ** -depths[k] * (abs(move) @ shares[:, :, None])[:, :, 0]
        moves.append(move * lines.upper[:, None, net.spans[k]])
    return np.nan_to_num(score)
