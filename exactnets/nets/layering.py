"""From blocks to the layers of eq. (1). Each ReLU goes in the first layer it can; identity channels carry the rest."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from math import lcm

from exactnets.core.expr import ONE, ZERO
from exactnets.core.graph import connected
from exactnets.core.powers_of_two import power_of_two_below
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Block, Relu
from exactnets.nets.layer import Layer

Form = dict[int, Fraction]
"""Weights on the outputs of the layer before."""
Pending = dict[tuple[int, int], Form]
"""For an entry of a value that is complete only in a later layer, its sum so far."""


def to_layers(blocks: Sequence[Block], sizes: Sequence[int], levels: Sequence[int]) -> list[Layer]:
    """The blocks are affine or ReLUs. A value's level is the number of hidden layers before it."""
    relus: dict[int, dict[int, int]] = defaultdict(dict)
    readers: dict[int, list[tuple[int, int, ExactArray]]] = defaultdict(list)
    offsets: dict[int, ExactArray] = {}
    for value, block in enumerate(blocks, 1):
        if isinstance(block, Relu):
            relus[levels[block.source]][value] = block.source
            continue
        assert isinstance(block, Affine)
        offsets[value] = block.bias
        for source, weights in block.terms:
            readers[levels[source]].append((value, source, weights))
            if source in offsets:
                offsets[value] += weights @ offsets[source]

    layers, reading = [], _Reading(sizes, {0: 0}, sizes[0], {})
    for level in range(levels[-1] + 1):
        for value, source, weights in readers[level]:
            reading.add(value, source, weights)
        arguments = list(relus[level].values()) or [len(blocks)]
        matrices = [reading.form(argument) for argument in arguments]
        tops = list(accumulate(map(len, matrices), initial=0))
        later = [value for value in reading.parts if levels[value] > level]
        channels, pending = _carry(reading.pending_after(later), tops[-1], signed=level == 0)
        matrices.append(ExactArray.from_rows(reading.width, channels))
        width = tops[-1] + len(channels)
        stacked = [(matrix, top, 0) for matrix, top in zip(matrices, tops, strict=True)]
        biases = [(offsets[a], 0, top) for a, top in zip(arguments, tops, strict=False) if a in offsets]
        layers.append(
            Layer(
                ExactArray.assembled((width, reading.width), stacked), ExactArray.assembled([width], biases)
            )
        )
        reading = _Reading(sizes, dict(zip(relus[level], tops, strict=False)), width, pending)
    return layers


class _Reading:
    """What is read from one layer's outputs. Only sums that must pass further layers become Fractions."""

    def __init__(self, sizes: Sequence[int], columns: dict[int, int], width: int, pending: Pending) -> None:
        """`columns` says where the layer's own values begin."""
        self.sizes, self.columns, self.width, self.pending = sizes, columns, width, pending
        self.parts: dict[int, list[tuple[ExactArray, int, int]]] = defaultdict(list)
        self._forms: dict[int, ExactArray] = {}

    def add(self, value: int, source: int, weights: ExactArray) -> None:
        is_own = source in self.columns
        part = (weights, 0, self.columns[source]) if is_own else (weights @ self.form(source), 0, 0)
        self.parts[value].append(part)

    def form(self, value: int) -> ExactArray:
        """The matrix of all that a value has received."""
        if value not in self._forms:
            size, parts = self.sizes[value], list(self.parts.get(value, ()))
            if value in self.columns:
                parts.append((ExactArray.identity(size), 0, self.columns[value]))
            elif self.pending:
                rows = [self.pending.pop((value, row), {}) for row in range(size)]
                parts.append((ExactArray.from_rows(self.width, rows), 0, 0))
            self._forms[value] = ExactArray.assembled((size, self.width), parts)
        return self._forms[value]

    def pending_after(self, later: list[int]) -> Pending:
        for value in later:
            for weights, _, left in self.parts[value]:
                for row, entries in enumerate(weights.rows):
                    form = self.pending.setdefault((value, row), {})
                    for column, weight in zip(*entries, strict=True):
                        form[left + column] = form.get(left + column, ZERO) + weight
        forms = {unit: {c: w for c, w in form.items() if w} for unit, form in sorted(self.pending.items())}
        return {unit: form for unit, form in forms.items() if form}


def _carry(pending: Pending, first: int, signed: bool) -> tuple[list[Form], Pending]:
    """Identity units, numbered from `first`, and the pending sums in terms of them.

    Each group of sums that share columns passes through as its distinct sums or as its columns,
    whichever takes fewer units.
    """
    rows: list[Form] = []

    def cost(form: Form) -> int:
        return 2 if signed or len(form) > 1 else 1

    def channel(form: Form) -> Form:
        unit = first + len(rows)
        rows.append(form)
        if cost(form) == 1:
            return {unit: ONE}
        rows.append({column: -weight for column, weight in form.items()})
        return {unit: ONE, unit + 1: -ONE}

    carried: Pending = {}
    units = list(pending)
    for members in connected(list(pending.values())):
        group = [units[member] for member in members]
        leads = {unit: max(sorted(pending[unit].items()), key=lambda e: abs(e[1]))[1] for unit in group}
        keys = {
            unit: tuple(sorted((column, weight / lead) for column, weight in pending[unit].items()))
            for unit, lead in leads.items()
        }
        sums = dict.fromkeys(keys.values())
        columns = sorted({column for key in sums for column, _ in key})
        if sum(cost(dict(key)) for key in sums) <= len(columns) * cost({}):
            through = {}
            for unit, key in keys.items():
                if key not in through:
                    stretch = _stretch(pending[unit], key)
                    through[key] = stretch, channel({column: ratio * stretch for column, ratio in key})
                stretch, passed = through[key]
                carried[unit] = {copy: sign * leads[unit] / stretch for copy, sign in passed.items()}
        else:
            copies = {column: channel({column: ONE}) for column in columns}
            for unit in group:
                carried[unit] = {
                    copy: sign * weight
                    for column, weight in pending[unit].items()
                    for copy, sign in copies[column].items()
                }
    return rows, carried


def _stretch(form: Form, ratios: Sequence[tuple[int, Fraction]]) -> Fraction:
    """The largest weight of a sum's channel: 1, or where that would turn floats into other numbers, less than 2."""
    if any(weight.denominator.bit_count() > 1 for weight in form.values()):
        return ONE
    common = Fraction(lcm(*(ratio.denominator for _, ratio in ratios)))
    return common / power_of_two_below(common)
