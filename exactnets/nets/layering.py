"""From expressions to layers: each ReLU goes in the first layer it can, and identity channels carry the rest."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction

from exactnets.core import graph
from exactnets.core.expr import ONE, ZERO, Constant, Expr, Output, Relu, Sum, Variable
from exactnets.core.graph import Node
from exactnets.nets.layer import Layer

Form = dict[int, Fraction]
Affine = tuple[Form, Fraction]


def to_layers(outputs: Sequence[Expr], inputs: Sequence[Variable]) -> list[Layer]:
    units, results = flatten(outputs, inputs)
    level = levels(units, len(inputs))
    depth = max((level[source] for form, _ in results for source in form), default=0)
    consumers = dict(enumerate([*units, *results], len(inputs)))
    level += [depth + 1] * len(results)

    # Walking backwards keeps only the units that an output still needs after cancellation.
    readers: dict[int, list[tuple[int, Fraction]]] = defaultdict(list)
    by_level: dict[int, list[int]] = defaultdict(list)
    for consumer in reversed(consumers):
        if consumer in readers or consumer >= len(inputs) + len(units):
            by_level[level[consumer]].append(consumer)
            for source, weight in consumers[consumer][0].items():
                readers[source].append((consumer, weight))

    layers: list[Layer] = []
    pending: dict[int, Form] = {}
    fresh, width = list(range(len(inputs))), len(inputs)
    for current in range(1, depth + 2):
        for column, source in enumerate(fresh):
            for consumer, weight in readers[source]:
                pending.setdefault(consumer, {})[column] = weight
        fresh = by_level[current][::-1]
        rows = [pending.pop(consumer, {}) for consumer in fresh]
        bias = [consumers[consumer][1] for consumer in fresh]
        pending = _carry(pending, rows, signed=current == 1)
        layers.append(Layer.from_rows(width, rows, bias + [ZERO] * (len(rows) - len(bias))))
        width = len(rows)
    return layers


def flatten(outputs: Sequence[Expr], inputs: Sequence[Variable]) -> tuple[list[Affine], list[Affine]]:
    """The distinct ReLU units and the outputs, as affine forms over the inputs and then the units."""
    order = graph.walk_inlined(outputs)
    position = {node: index for index, node in enumerate(order)}
    known: dict[Node, Affine] = {name: ({index: ONE}, ZERO) for index, name in enumerate(inputs)}
    units: list[Affine] = []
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
            for child, factor in zip(node.inlined(), getattr(node, "weights", [ONE]), strict=True):
                if child not in weights:
                    heapq.heappush(heap, -position[child])
                weights[child] = weights.get(child, ZERO) + weight * factor
        return {source: weight for source, weight in form.items() if weight}, offset

    for node in order:
        if isinstance(node, Relu):
            form, offset = expand(node.children[0])
            if form:
                unit = numbered.setdefault((frozenset(form.items()), offset), len(units))
                if unit == len(units):
                    units.append((form, offset))
            known[node] = ({len(inputs) + unit: ONE}, ZERO) if form else ({}, max(offset, ZERO))
        elif isinstance(node, Constant):
            known[node] = {}, node.value
        elif isinstance(node, Variable) and node not in known:
            raise ValueError(f"the expression depends on {node.name}, which is not among the inputs; add it")
        elif not isinstance(node, Variable | Sum | Output):
            raise ValueError(f"a ReLU net is piecewise linear, so it cannot compute {node!r:.80}")
    return units, [expand(output) for output in outputs]


def levels(units: Sequence[Affine], n_inputs: int) -> list[int]:
    """0 for each input, then for each unit the first layer that it can go in."""
    level = [0] * n_inputs
    for form, _ in units:
        level.append(1 + max(level[source] for source in form))
    return level


def _carry(pending: dict[int, Form], rows: list[Form], signed: bool) -> dict[int, Form]:
    """Append identity units to `rows`, and return the pending sums in terms of them.

    Each group of sums that share columns passes through as its distinct sums or as its columns,
    whichever takes fewer units.
    """

    def cost(form: Form) -> int:
        return 2 if signed or len(form) > 1 else 1

    def channel(form: Form) -> Form:
        rows.append(form)
        if cost(form) == 1:
            return {len(rows) - 1: ONE}
        rows.append({column: -weight for column, weight in form.items()})
        return {len(rows) - 2: ONE, len(rows) - 1: -ONE}

    carried: dict[int, Form] = {}
    for group in _groups(pending):
        scales = {
            consumer: max(sorted(pending[consumer].items()), key=lambda e: abs(e[1]))[1] for consumer in group
        }
        keys = {
            consumer: tuple(sorted((column, weight / scale) for column, weight in pending[consumer].items()))
            for consumer, scale in scales.items()
        }
        sums = dict.fromkeys(keys.values())
        columns = sorted({column for key in sums for column, _ in key})
        if sum(cost(dict(key)) for key in sums) <= len(columns) * cost({}):
            through = {key: channel(dict(key)) for key in sums}
            for consumer, key in keys.items():
                carried[consumer] = {unit: sign * scales[consumer] for unit, sign in through[key].items()}
        else:
            copies = {column: channel({column: ONE}) for column in columns}
            for consumer in group:
                carried[consumer] = {
                    unit: sign * weight
                    for column, weight in pending[consumer].items()
                    for unit, sign in copies[column].items()
                }
    return carried


def _groups(pending: dict[int, Form]) -> list[list[int]]:
    users: dict[int, list[int]] = defaultdict(list)
    for consumer, form in pending.items():
        for column in form:
            users[column].append(consumer)
    groups, seen = [], set()
    for first in sorted(pending):
        if first not in seen:
            seen.add(first)
            group = [first]
            for consumer in group:
                for column in pending[consumer]:
                    others = [other for other in users.pop(column, []) if other not in seen]
                    seen.update(others)
                    group += others
            groups.append(group)
    return groups
