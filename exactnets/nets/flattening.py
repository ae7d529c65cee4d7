"""From piecewise-linear expressions to units, and on to blocks.

`analysis/sizes/` derives bounds from the way this and `layering.py` lay a net out, and lists what it relies on.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import repeat
from typing import NamedTuple

from exactnets.core import graph
from exactnets.core.expr import ONE, ZERO, Constant, Expr, Output, Relu, Sum, Variable
from exactnets.core.graph import Node
from exactnets.core.steps import refuse_steps
from exactnets.nets import blocks
from exactnets.nets.arrays import ExactArray

Form = dict[int, Fraction]
Affine = tuple[Form, Fraction]
"""Weights on the inputs and the units, which are numbered in that order, and a constant."""

# A long sum that many nodes read, such as a residual net's state, would otherwise be copied into each of them.
MANY_READERS, LONG_SUM = 4, 16


class Flat(NamedTuple):
    units: list[Affine]
    """The argument of each distinct ReLU, or a sum that is shared."""
    results: list[Affine]
    shared: set[int]


def _terms(node: Node) -> Iterable[tuple[Node, Fraction]]:
    return zip(node.inlined(), getattr(node, "weights", repeat(ONE)), strict=False)


def flatten(outputs: Sequence[Expr], inputs: Sequence[Variable], *, share_sums: bool = False) -> Flat:
    refuse_steps(order := graph.walk_inlined(outputs), "a ReLU net is continuous")
    position = {node: index for index, node in enumerate(order)}
    readers = Counter(child for node in order if share_sums for child, weight in _terms(node) if weight)
    known: dict[Node, Affine] = {name: ({index: ONE}, ZERO) for index, name in enumerate(inputs)}
    units: list[Affine] = []
    shared: set[int] = set()
    numbered: dict[object, int] = {}

    def expand(root: Node) -> Affine:
        form: Form = defaultdict(Fraction)
        offset = ZERO
        weights, heap = {root: ONE}, [-position[root]]
        while heap:
            node = order[-heapq.heappop(heap)]
            weight = weights.pop(node)
            if node in known:
                offset += weight * known[node][1]
                for source in known[node][0]:
                    form[source] += weight
                continue
            if isinstance(node, Sum):
                offset += weight * node.offset
            for child, factor in _terms(node):
                if child not in weights:
                    heapq.heappush(heap, -position[child])
                weights[child] = weights.get(child, ZERO) + weight * factor
        return {source: weight for source, weight in form.items() if weight}, offset

    def unit(form: Form, offset: Fraction, is_shared: bool) -> Affine:
        source = numbered.setdefault((frozenset(form.items()), offset, is_shared), len(inputs) + len(units))
        if source == len(inputs) + len(units):
            units.append((form, offset))
            shared.update([source] if is_shared else [])
        return {source: ONE}, ZERO

    for node in order:
        if isinstance(node, Relu):
            form, offset = expand(node.children[0])
            known[node] = unit(form, offset, False) if form else ({}, max(offset, ZERO))
        elif isinstance(node, Constant):
            known[node] = {}, node.value
        elif isinstance(node, Variable) and node not in known:
            raise ValueError(f"the expression depends on {node.name}, which is not among the inputs; add it")
        elif not isinstance(node, Variable | Sum | Output):
            raise ValueError(f"a ReLU net is piecewise linear, so it cannot compute {node!r:.80}")
        elif readers[node] >= MANY_READERS and len((total := expand(node))[0]) >= LONG_SUM:
            known[node] = unit(*total, True)
    return Flat(units, [expand(output) for output in outputs], shared)


def stages(flat: Flat, n_inputs: int) -> dict[int, tuple[int, int]]:
    """For each unit that an output needs: its first possible layer, then 0 for a ReLU or a shared sum's turn."""
    stage = [(0, 0)] * n_inputs
    for form, _ in flat.units:
        level, turn = max(stage[source] for source in form)
        stage.append((level, turn + 1) if len(stage) in flat.shared else (level + 1, 0))
    needed = {source for form, _ in flat.results for source in form}
    for unit in reversed(range(n_inputs, len(stage))):
        needed.update(flat.units[unit - n_inputs][0] if unit in needed else ())
    return {unit: stage[unit] for unit in range(n_inputs, len(stage)) if unit in needed}


def to_blocks(outputs: Sequence[Expr], inputs: Sequence[Variable]) -> list[blocks.Block]:
    """One affine block for each stage, which reads any earlier stage directly."""
    flat = flatten(outputs, inputs, share_sums=True)
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for unit, stage in stages(flat, len(inputs)).items():
        groups[stage].append(unit)
    place = {source: (0, source) for source in range(len(inputs))}
    sizes = {0: len(inputs)}

    def affine(forms: Sequence[Affine]) -> blocks.Affine:
        rows: dict[int, list[Form]] = defaultdict(lambda: [{} for _ in forms])
        for row, (form, _) in enumerate(forms):
            for source, weight in form.items():
                value, column = place[source]
                rows[value][row][column] = weight
        terms = tuple((value, ExactArray.from_rows(sizes[value], rows[value])) for value in sorted(rows))
        return blocks.Affine(terms, ExactArray([len(forms)], [offset for _, offset in forms]))

    built: list[blocks.Block] = []
    for (_, turn), units in sorted(groups.items()):
        built.append(affine([flat.units[unit - len(inputs)] for unit in units]))
        built += [] if turn else [blocks.Relu(len(built))]
        place |= {unit: (len(built), column) for column, unit in enumerate(units)}
        sizes[len(built)] = len(units)
    return [*built, affine(flat.results)]
