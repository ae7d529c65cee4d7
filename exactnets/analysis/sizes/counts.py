"""The counts of a family of nets, as expressions in its sizes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactnets.analysis.sizes.bounds import Bounds, Case
from exactnets.analysis.sizes.reading import Family
from exactnets.core import graph
from exactnets.core.claims import Claim, all_of, any_of, implies, parts
from exactnets.core.counted import Counted
from exactnets.core.domain import Domain, as_domain
from exactnets.core.expr import Expr, NonPositiveDivisor, Reciprocal, Value, Variable, as_expr, rectify
from exactnets.core.graph import Node
from exactnets.core.integers import WholeValued, as_count, is_whole
from exactnets.core.quantifiers import as_node
from exactnets.core.sequences import value_of
from exactnets.core.unknowns import Unknown
from exactnets.prover.prove import prove
from exactnets.prover.result import Result
from exactnets.prover.sampling import Sampler
from exactnets.prover.statement import Point, public_point, show_claim, show_point
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget

COUNTS = ("depth", "width", "units", "n_nonzero", "n_parameters", "max_weight")
_SAMPLED_SIZES, _MOST_SAMPLED_UNITS = (0, 0, 1, 3), 2_000


class Sizes:
    """The counts of `Architecture` for a net with sizes, each an expression in them."""

    def __init__(self, family: Family, on: Domain, timeout: float, count_net: Callable[..., Any]) -> None:
        """`count_net` is `architecture`."""
        self.convention, self._family, self._on, self._timeout = family.convention, family, on, timeout
        self._count_net = count_net
        self._symbols = [s for s in family.symbols if isinstance(s, Unknown) or s not in set(family.inputs)]
        parameters = {s for s in self._symbols if isinstance(s, Variable) and s not in family.teachers}
        self._given = [
            claim
            for claim in parts(on.condition)
            if getattr(claim, "relation", "") == "<"
            and graph.symbols([claim])
            and parameters.issuperset(graph.symbols([claim]))
        ]
        self.depth, self.width, self.units, self.n_nonzero, self.n_parameters = (
            _WholeCount(self, name) for name in COUNTS[:-1]
        )
        self.max_weight = _Count(self, "max_weight")
        self.widths = _Widths(self)
        self._last: tuple[Any, Any] = None, None
        with Budget(timeout) as budget:
            budget.activity = "deriving the size of a net"
            self._bounds = Bounds(replace(family, given=self._given))

    def at(self, values: Mapping[Any, Any]) -> Any:
        """The architecture at some values of its sizes and parameters. With all of them, that of one net."""
        return self._with(graph.bindings(values))

    def _with(self, values: Mapping[Any, Node]) -> Any:
        family, values = self._family.at(values)
        on = self._on
        if values.keys() & set(graph.symbols([on.condition])):
            on = as_domain(graph.substitute([on.condition], values)[0])
        if not all(isinstance(s, Variable) and s in set(family.inputs) for s in family.symbols):
            return Sizes(family, on, self._timeout, self._count_net)
        return self._one(family, on if parts(on.condition) else None)

    def _one(self, family: Family, on: Domain | None = None) -> Any:
        return self._count_net(
            family.outputs, inputs=family.inputs, convention=self.convention, on=on, timeout=self._timeout
        )

    @cached_property
    def _samples(self) -> list[tuple[Point, Any]]:
        """A few small nets, as they are really laid out, and where."""
        divisors = [n.children[0] for n in graph.walk(self._family.outputs) if isinstance(n, Reciprocal)]
        allowed = all_of([*self._given, *(as_expr(divisor) > 0 for divisor in divisors)])
        sampler, found = Sampler(self._symbols, allowed, lambda work: None), []
        for point in (p for least in _SAMPLED_SIZES for p in sampler.points(1, least + 2, least)):
            try:
                if self.units.work(point) > _MOST_SAMPLED_UNITS:
                    continue
                values = {s: as_node(s, v) for s, v in point.items() if s not in self._family.teachers}
                family, _ = self._family.at(values)
            except ValueError:
                continue
            # Any other error shows that the expression is no net, of which nothing is to be proved.
            with suppress(NonPositiveDivisor):
                if family.inputs:
                    dense = {g: _dense(family.inputs, *pair) for g, pair in family.teachers.items()}
                    found.append((point, self._one(family.at(dense)[0])))
        return found

    def _counted(self, values: Sequence[Any]) -> Any:
        """The counts of one claim ask for the same net, one after another."""
        key, counted = self._last
        if key is None or list(key) != list(values):
            counted = self._with(
                {s: as_node(s, value) for s, value in zip(self._symbols, values, strict=True)}
            )
            self._last = values, counted
        return counted

    def within(self, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT, **bounds: Value) -> Result:
        """Prove upper bounds on some of the six counts, for the sizes that `on` allows."""
        if not bounds or not bounds.keys() <= set(COUNTS):
            raise ValueError(f"give a bound on one of {', '.join(COUNTS)}; got {', '.join(bounds) or 'none'}")
        inputs = set(self._family.inputs) - set(self._symbols)
        given = [claim for claim in parts(self._on.condition) if inputs.isdisjoint(graph.symbols([claim]))]
        claims = [getattr(self, name) <= bound for name, bound in bounds.items()]
        return prove(claims, on=as_domain(on).where(*given), timeout=timeout)

    def __repr__(self) -> str:
        lines = [
            f"  {fact!r}".replace("\n", "\n  ")
            for name in COUNTS
            for fact in getattr(self, name).upper_bounds
        ]
        return "\n".join([f"Sizes ({self.convention}):", *lines])


def _dense(inputs: Sequence[Expr], depth: Expr, width: Expr) -> Expr:
    """A net that takes up all the room of `nets=`."""
    layers, units = map(int, graph.evaluate([depth, width], {}))
    for _ in range(layers):
        inputs = [
            rectify(as_expr(sum((i + 2) ** j * z for i, z in enumerate(inputs))) - j) for j in range(units)
        ]
    return as_expr(sum(inputs) + 1)


class _Widths:
    """`widths[j]` is the number of units in the hidden layer j, counting from 0; past the last it is 0."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes

    def __getitem__(self, index: Value) -> Expr:
        place = as_count(index, "the index of a layer")
        if place.binder or not is_whole(place, natural=True):
            raise ValueError(
                "a layer's index is a number or a sum of sizes, such as 0 or j + 1 for j = en.size('j')"
            )
        return _WholeCount(self._sizes, "widths", place)

    def __iter__(self) -> Any:
        raise TypeError("the number of layers is not known; ask for widths[0], or widths[j] with a size j")


class _Count(Counted):
    """The children are the family's symbols, then the index of a layer if it is that layer's width."""

    def __init__(self, sizes: Sizes, name: str, *index: Expr) -> None:
        super().__init__(*sizes._symbols, *index)
        self.sizes, self.name, self.index = sizes, name, index

    @property
    def arguments(self) -> Sequence[Expr]:
        sized = [s for s in self.sizes._symbols if isinstance(s, Unknown) and s.has_length]
        # The length of a sequence that is only read, such as the labels, does not matter.
        counted = set(graph.symbols(bound for group in self.sizes.units._highs for bound in group))
        return [*self.index, *map(value_of, [s for s in sized if s in counted] or sized)]

    def _of(self, counted: Any, index: Sequence[Any]) -> Any:
        value = getattr(counted, self.name)
        if not index or isinstance(counted, Sizes):
            return value[index[0]] if index else value
        if isinstance(index[0], Expr) and graph.symbols(index):
            raise ValueError("give the index of the layer a value together with the sizes")
        place = int(graph.evaluate([as_expr(index[0])], {})[0])
        return value[place] if place < len(value) else 0

    def rebuild(self, children: Sequence[Any]) -> Expr:
        own = len(self.sizes._symbols)
        values = {old: new for old, new in zip(self.children[:own], children, strict=False) if old is not new}
        return as_expr(self._of(self.sizes._with(values) if values else self.sizes, children[own:]))

    def compute(self, values: Sequence[Any]) -> Fraction:
        own = len(self.sizes._symbols)
        return Fraction(self._of(self.sizes._counted(values[:own]), values[own:]))

    @cached_property
    def _highs(self) -> list[list[Expr]]:
        count = (lambda case: case.width_at(self.index[0])) if self.index else getattr(Case, self.name)
        with Budget(self.sizes._timeout):
            return [[as_expr(poly.expr) for poly in group] for group in self.sizes._bounds.upper(count)]

    @property
    def upper_bounds(self) -> list[Claim]:
        return [any_of(self <= bound for bound in group) for group in self._highs]

    def facts(self) -> list[Claim]:
        lows = [low.expr for low in self.sizes._bounds.least_depths()] if self.name == "depth" else []
        facts = [*(self >= low for low in lows or [0]), *self.upper_bounds]
        self._cross_check(facts)
        return [implies(self.sizes._given, facts)] if self.sizes._given else facts

    def _cross_check(self, facts: Sequence[Claim]) -> None:
        """The checker does not replay the derivation, so no bound is given out that a real net breaks."""
        for place, (sample, counted) in enumerate(self.sizes._samples):
            others = [symbol for symbol in graph.symbols(self.index) if symbol not in sample]
            point = sample | next(Sampler(others, all_of([]), lambda work: None, place).points(1, place))
            with suppress(NonPositiveDivisor):
                value = Fraction(self._of(counted, graph.evaluate(self.index, point)))
                for fact, holds in zip(facts, graph.evaluate(facts, point | {self: value}), strict=True):
                    if not holds:
                        raise RuntimeError(
                            f"{show_claim(fact)} was derived, but the net at {show_point(public_point(point))} "
                            f"has {value}; this is a fault in exactnets, so count the net at given sizes"
                        )

    def work(self, point: Any) -> Fraction:
        groups = [graph.evaluate(group, point) for group in self.sizes.units._highs]
        return min(map(max, groups), default=Fraction(0))


class _WholeCount(_Count, WholeValued):
    is_natural = True
