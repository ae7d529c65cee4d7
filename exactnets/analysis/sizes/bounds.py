"""The bounds of one case, under a convention; and the cases together."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any

from exactnets.analysis.sizes.forms import Form, Input, Row, State, chain, reached
from exactnets.analysis.sizes.loops import LoopReader
from exactnets.analysis.sizes.numbers import Numbers, Size
from exactnets.analysis.sizes.polynomials import (
    NIL,
    UNBOUNDED,
    UNITY,
    Most,
    Poly,
    Symbol,
    at_most,
    highest,
    most,
)
from exactnets.analysis.sizes.reading import Family, NoNet, SplitPresence, SplitSize
from exactnets.analysis.sizes.weights import Biases, Lengths, Weights, total
from exactnets.analysis.sizes.widths import Widths, may_equal
from exactnets.core import graph
from exactnets.core.expr import Expr, Variable
from exactnets.core.graph import Node
from exactnets.nets.flattening import LONG_SUM, MANY_READERS
from exactnets.runtime.budget import running

MOST_CASES = 500


def _tick() -> None:
    """A count is bounded when it is first asked for, so under whichever budget is running then."""
    if budget := running.get():
        budget.keep_time()


def _shown(bound: Most) -> Most:
    return bound.without(lambda symbol: symbol.expr is None)


class Case:
    """Each count has a list of bounds, all of which hold."""

    def __init__(self, family: Family, numbers: Numbers, guesses: Sequence[bool]) -> None:
        self.family, self.numbers, self.has_skips = family, numbers, family.convention == "yarotsky"
        sizes = (UNITY if isinstance(name, Variable) else numbers.size(name) for name in family.inputs)
        self.n_inputs, self.n_outputs = Most(sum(sizes, NIL)), Most(len(family.outputs))
        crowded: set[Node] = set()
        while True:
            self.reader = LoopReader(numbers, guesses, crowded, _tick)
            self.outputs = self.reader.outputs(family)
            self.levels = self.reader.levels
            self.lengths = Lengths(numbers, self.levels)
            self.lengths.has_skips = self.has_skips
            if self.has_skips or not (more := self._crowded() - crowded):
                break
            crowded |= more
        if not self.n_inputs:
            raise NoNet
        self.widths = Widths(self.outputs, self.levels, has_skips=self.has_skips)
        self.rows = [atom for atom in self.widths.atoms if isinstance(atom, Row)]
        self.biases = Biases(numbers, self.levels)
        self.least_depth = self.levels.greatest(
            self.levels.top(f) for f in self.outputs if self.levels.is_sure(f)
        )
        self.has_bias = not self.has_skips and any(_shown(self.biases.of_form(form)) for form in self.outputs)
        # Eq. (1) has a hidden layer, and a bias needs one.
        needs_layer = self.has_bias or family.convention == "lin-wang-zhou"
        self.may_be_padded = needs_layer and not at_most(UNITY, self.least_depth)

    def _crowded(self) -> set[Node]:
        """The sums that may be long and have many readers. A form from a failed guess about a loop has no length."""
        found = set()
        for value in self.reader.values:
            if value.node is not None and not value.is_number and value.readers() >= MANY_READERS:
                atoms = reached([value.form])
                states = [
                    *atoms,
                    *(state for atom in atoms for loop in chain(atom.home) for state in loop.states),
                ]
                is_read = all(state.result is not None for state in states if isinstance(state, State))
                if is_read and not _shown(self.lengths.of_form(value.form)) <= Most(LONG_SUM - 1):
                    found.add(value.node)
        return found

    @cached_property
    def _layers(self) -> list[tuple[Most, Poly, Most, Most]]:
        """Groups of layers: how many, at which level, with how many units, and how many of them channels."""
        groups: dict[Hashable, tuple[Most, Poly, Most, Most]] = {}
        for place, level, units, channels in self.widths.layers():
            may_be_last = self.has_bias and not at_most(level + 1, self.least_depth)
            width = _shown(units + channels + Most(may_be_last))
            count = Most(place.repeats) * _copies(place.level)
            groups[place] = _shown(count), level, width, width if self.widths.trees else _shown(channels)
        if self.may_be_padded:
            groups[None] = Most(1), UNITY, self.n_outputs * Most(2), Most()
        return list(groups.values())

    @cached_property
    def _hidden(self) -> Most:
        return _shown(Most(self.may_be_padded, *map(self.levels.top, self.outputs)))

    @cached_property
    def _widest(self) -> Most:
        return most(width for _, _, width, _ in self._layers)

    def depth(self) -> list[Most]:
        return [self._hidden + Most(2 * self.has_skips)]

    def has_depth(self, depth: Poly) -> bool:
        """Whether it is at least so deep."""
        is_padded = self.family.convention == "lin-wang-zhou" and at_most(depth, UNITY)
        return is_padded or at_most(depth, self.least_depth + 2 * self.has_skips)

    def width(self) -> list[Most]:
        return [self._widest | self.n_inputs if self.family.convention == "lin-wang-zhou" else self._widest]

    def width_at(self, index: Expr) -> list[Most]:
        known = {symbol: self.reader.symbol(symbol, False) for symbol in graph.symbols([index])}
        layer = self.reader.run([index], known)[0].form.offset + 1
        return [most(width for _, level, width, _ in self._layers if may_equal(level, layer))]

    def units(self) -> list[Most]:
        if self.has_skips:
            taught = total(Most(teacher.depth * teacher.width) for teacher in self.widths.teachers)
            return [_shown(total(map(_copies, self.rows)) + taught + self.n_outputs)]
        return [self._hidden * self._widest, total(count * width for count, _, width, _ in self._layers)]

    def n_parameters(self) -> list[Most]:
        if self.has_skips:
            rows = [(_copies(row), row.form) for row in self.rows] + [
                (Most(1), form) for form in self.outputs
            ]
            return [_shown(total(copies * (self.lengths.of_form(form) + Most(1)) for copies, form in rows))]
        widest, (square, listed) = self._widest, self.units()
        ends = (self.n_inputs + self.n_outputs) * widest | self.n_inputs * self.n_outputs
        inner = Most(*(depth - 1 for depth in self._hidden.polys)) * widest
        later = total(count * width for count, level, width, _ in self._layers if not at_most(level, UNITY))
        return [ends + inner * widest + square, ends + later * widest + listed]

    def n_nonzero(self) -> list[Most]:
        """A carried term is written twice, into a channel. Each unit of a channel reads two more, as does the row."""

        def entries(form: Form, is_carried: bool) -> Most:
            bias = Most(bool(_shown(self.biases.of_form(form))))
            if is_carried and not self.has_skips:
                return Most(2) * (self.lengths.of_form(form) + Most(1)) + bias
            return (
                total(Most(1) if isinstance(a, Input) else self.lengths.of_atom(a) for a in form.terms) + bias
            )

        rows = total(_copies(row) * entries(row.form, self.widths.is_carried(row.form)) for row in self.rows)
        outputs = total(entries(form, True) for form in self.outputs)
        channels = self._hidden * most(channels for *_, channels in self._layers)
        sparse = _shown(
            rows + outputs + Most(2) * channels + Most(self.has_bias) + self.n_outputs * Most(self.has_bias)
        )
        return [sparse] if self.has_skips else [sparse, *self.n_parameters()]

    def max_weight(self) -> list[Most]:
        weights = Weights(self.numbers, self.levels)
        forms = [*self.outputs, *(row.form for row in self.rows)]
        bound = most(weights.of_form(form) | self.biases.of_form(form) for form in forms)
        if self.has_skips:
            return [_shown(bound)]
        states = [
            form for a in self.widths.atoms if isinstance(a, State) for form in (a.start, a.result) if form
        ]
        has_channels = any(channels for *_, channels in self._layers)
        is_stretched = has_channels and not all(map(weights.are_powers_of_two, [*forms, *states]))
        return [
            _shown(bound | Most(2 if is_stretched else has_channels or self.has_bias or self.may_be_padded))
        ]


def _copies(item: Any) -> Most:
    return Most(prod((loop.count for loop in chain(item.home)), start=UNITY))


class Bounds:
    """Cases that cover all sizes at which the net exists."""

    def __init__(self, family: Family) -> None:
        self._has_gaps = False
        self.cases = list(self._cases(family))
        if not self.cases:
            raise ValueError("the expression is undefined at all sizes")

    def _cases(self, family: Family) -> Iterator[Case]:
        shown: dict[Hashable, Symbol] = {}
        pending: list[tuple[dict[Symbol, Size], tuple[bool, ...]]] = [({}, ())]
        for _ in range(MOST_CASES):
            if not pending:
                return
            sizes, guesses = pending.pop()
            try:
                yield Case(family, Numbers(shown, sizes), guesses)
            except SplitSize as split:
                least = sizes.get(split.symbol, Size()).least
                pending += [
                    (sizes | {split.symbol: size}, ()) for size in (Size(least, True), Size(least + 1))
                ]
            except SplitPresence:
                pending += [(sizes, (*guesses, guess)) for guess in (False, True)]
            except NoNet:
                self._has_gaps = True
        raise ValueError(
            f"the small values of the sizes make over {MOST_CASES} cases; give some sizes a value"
        )

    def upper(self, count: Callable[[Case], list[Most]]) -> list[list[Poly]]:
        """Lists in the user's symbols. The count is at most the greatest of each."""
        found = list(map(count, self.cases))
        columns = [
            column for column in zip(*found, strict=True) if all(b.polys != [UNBOUNDED] for b in column)
        ]
        kept: list[tuple[Most, ...]] = []
        for column in columns:
            if not any(all(map(Most.__le__, other, column)) for other in kept):
                kept = [*(other for other in kept if not all(map(Most.__le__, column, other))), column]
        return list(map(self._joined, kept))

    def _joined(self, bounds: Sequence[Most]) -> list[Poly]:
        """The general case comes first, and its bound often holds in the others."""
        polys: list[Poly] = []
        for case, bound in zip(self.cases, bounds, strict=True):
            for poly in bound.polys:
                if not any(at_most(poly, case.numbers.inward(other)) for other in polys):
                    polys.append(case.numbers.outward(poly))
        # Where there is no net the count can then be 0, so that the bounds never contradict each other.
        return highest([*polys, NIL] if self._has_gaps else polys)

    def least_depths(self) -> list[Poly]:
        """Those upper bounds on the depth that it also reaches."""
        uppers = [poly for group in self.upper(Case.depth) for poly in group]
        return [
            poly for poly in uppers if all(case.has_depth(case.numbers.inward(poly)) for case in self.cases)
        ]
