"""A claim together with its domain: what a certificate proves and a counterexample violates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactnets.checker import describe
from exactnets.core import graph
from exactnets.core.algebraic import approximate, public
from exactnets.core.balls import truth_values
from exactnets.core.claims import Claim, Comparison, all_of, as_claim, parts
from exactnets.core.counted import Counted, counts_in, without_counts
from exactnets.core.domain import Domain, as_domain
from exactnets.core.encode import Encoder
from exactnets.core.expr import Constant, NonPositiveDivisor, Variable
from exactnets.core.graph import Node
from exactnets.core.integers import Floor
from exactnets.core.numbers import to_decimal
from exactnets.core.quantifiers import Every, ForAll
from exactnets.core.reals import Tie
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import as_items, value_of
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import conditions, walk_deep
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import Net, NetCall
from exactnets.prover.outcomes import Counterexample
from exactnets.runtime.budget import STEP

Point = dict[Any, Any]
SHOWN_DIGITS = 7
_LONG_RATIO: int = 10**14
_LONG_FORMULA, _LONG_LIST = 28, 12
_GUARD = "rule that out with a guard, as in en.for_all(lambda t: en.implies(t > 0, ...))"


class Statement:
    def __init__(self, claim: Any, on: Any) -> None:
        self.domain: Domain = as_domain(on)
        self.claim = as_claim(claim)
        nodes = graph.walk([self.domain.condition, self.claim])
        found = [node for node in nodes if isinstance(node, graph.Symbol)]
        self.symbols: list[Any] = list(dict.fromkeys([*self.domain.bounds, *found]))
        self.unknowns = [symbol for symbol in self.symbols if isinstance(symbol, Unknown)]
        self.counts = [node for node in nodes if isinstance(node, Counted)]
        self.unbounded = self
        """Without the conditions that `bounded` added, if it made this statement."""
        self.is_quantified = False
        """Whether it is the inside of an `en.for_all`, whose variables no `on=` can reach."""
        if any(symbol.binder for symbol in self.symbols):
            raise ValueError("an argument of a recurrence's step was kept and used outside that step")
        if len({symbol.name for symbol in self.symbols}) < len(self.symbols):
            raise ValueError("a variable, a size or a sequence shares its name with another; rename one")
        # A quotient is defined only where its divisor is positive, so that is part of what is proved.
        self.goal = all_of([self.claim, *conditions([self.domain.condition, self.claim])])
        self.inside: Point = {}
        """A point of the domain, once one is known. It supplies the variables that a search leaves free."""

    @cached_property
    def _orders(self) -> tuple[list[Node], list[Node]]:
        return graph.walk([self.domain.condition]), graph.walk([self.claim])

    @cached_property
    def data(self) -> dict[str, Any]:
        """The statement as it stands in a certificate."""
        if self.counts:
            return self.bounded.data
        return {
            "variables": [[s.name, s.sort] for s in self.symbols],
            "definitions": self.encoder().definitions,
        }

    @cached_property
    def bounded(self) -> Statement:
        """It implies this one: each count is any function that meets what is known of the count."""
        counts, facts = list(self.counts), list[Claim]()
        for count in counts:
            facts += count.facts()
            counts += [new for new in counts_in(facts) if not any(new is old for old in counts)]
        claim, condition, *known = without_counts([self.claim, self.domain.condition, *facts])
        domain = Domain(condition, self.domain.bounds, self.domain.is_box)
        statement = Statement(claim, domain.where(*known))
        statement.unbounded = Statement(claim, domain)
        return statement

    @cached_property
    def nodes(self) -> list[Any]:
        """All its nodes, also those in the steps of recurrences and in other functions."""
        return walk_deep([self.domain.condition, self.goal])

    @cached_property
    def operations(self) -> list[Any]:
        """Its nodes but for symbols, constants and comparisons, of which a box has thousands."""
        return [node for node in self.nodes if type(node) not in (Comparison, Constant, Variable)]

    @cached_property
    def nets(self) -> list[Net]:
        return list(
            {id(node.net): node.net for node in self.operations if isinstance(node, NetCall)}.values()
        )

    @property
    def subjects(self) -> list[Unknown]:
        """What an induction can run over."""
        return [unknown for unknown in self.unknowns if unknown.has_length]

    @cached_property
    def has_loops(self) -> bool:
        """Whether its normal form may hold an item, a quantifier or a fold that does not unroll."""
        return bool(self.unknowns) or any(isinstance(node, ForAll | Floor) for node in self.operations)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether it holds a function such as sin."""
        return any(isinstance(node, Smooth) for node in self.operations)

    @cached_property
    def has_long_runs(self) -> bool:
        """Whether the work of evaluating it depends on the values of its symbols."""
        return self.has_loops and any(isinstance(node, Every | Fold | ForAll | Tree) for node in self.nodes)

    @property
    def conditions(self) -> tuple[Claim, ...]:
        return parts(self.domain.condition)

    @property
    def arrays(self) -> dict[str, bytes]:
        """The binary arrays that `data` names."""
        return {name: content for net in self.nets for name, content in net.encoded[1].items()}

    def __repr__(self) -> str:
        return describe(self.data)

    def encoder(self) -> Encoder:
        """An encoder that holds the statement's definitions, to which a proof adds its own."""
        encoder = Encoder()
        encoder.define(self.symbols, [self.domain.condition, self.goal])
        return encoder

    def contains(self, point: Point) -> bool:
        try:
            return bool(graph.run(self._orders[0], [self.domain.condition], point)[0])
        except (NonPositiveDivisor, Tie):
            return False

    def is_violated(self, point: Point) -> bool:
        try:
            return self.contains(point) and not graph.run(self._orders[1], [self.claim], point)[0]
        except Tie:
            return self._fails_in_balls(point)
        except NonPositiveDivisor as error:
            located = self._located(error, point)
            located.point = point
            raise located from None

    def _fails_in_balls(self, point: Point) -> bool:
        """Balls also hold what is too vast or too tiny for a fraction, such as exp(10^6)."""
        if self.has_loops or self.nets or not all(isinstance(value, Fraction) for value in point.values()):
            return False
        *needed, holds = truth_values([*conditions([self.claim]), self.claim], point)
        return holds is False and all(needed)

    def _located(self, error: NonPositiveDivisor, point: Point) -> NonPositiveDivisor:
        """With the point, and with what would help."""
        text, where = str(error), show_point(public_point(point))
        if self.is_quantified:
            located = type(error)(f"{text} at {where}" if where else text)
            located.remedy = _GUARD
            return located
        if error.remedy == _GUARD:
            return type(error)(f"{text}{where and f', where {where}'}; {_GUARD}")
        if not where:
            return error
        has_guard = any(getattr(node, "word", "") == "implies" and node.is_partial for node in self.nodes)
        return type(error)(
            f"{text} at {where}; {error.remedy}{', since a guard counts only directly inside en.for_all' * has_guard}"
        )

    @cached_property
    def test_work(self) -> float:
        """About how much work `test` is."""
        return STEP * sum(map(len, self._orders)) + sum(net.n_stored for net in self.nets) / 4

    def test(self, point: Point) -> None:
        """Raise `Counterexample` if this is one."""
        if self.is_violated(point):
            raise Counterexample(point)

    def failure(self, point: Point) -> tuple[Claim, Any]:
        """The first conjunct that fails at a counterexample, and by how much if it is a comparison."""
        claim: Any = self.claim
        while isinstance(claim, Every) or getattr(claim, "word", "") in ("and", "implies"):
            if isinstance(claim, Every):
                run, *captured = claim.children
                items, *values = graph.evaluate(claim.children, point)
                first = next(i for i, x in enumerate(items) if not claim.function.compute([x, *values])[0])
                (claim,) = claim.function.apply([as_items(run)[first], *captured])
            else:
                options = parts(claim) if claim.word == "and" else claim.children[1:]
                try:
                    claim = options[graph.evaluate(options, point).index(False)]
                except Tie:
                    claim = options[truth_values(options, point).index(False)]
        if not isinstance(claim, Comparison):
            return claim, None
        try:
            claim.compute(sides := graph.evaluate(claim.children, point))
        except Tie:
            return claim, None
        return claim, abs(sides[0] - sides[1])

    def subs(self, replacements: Mapping[Any, Node]) -> Statement:
        condition, claim = graph.substitute([self.domain.condition, self.claim], replacements)
        bounds = {name: ends for name, ends in self.domain.bounds.items() if name not in replacements}
        return Statement(claim, Domain(condition, bounds, self.domain.is_box))

    def pinned(self, point: Mapping[Any, Any]) -> tuple[Statement, dict[Any, Any]]:
        """The case of a user's point. Its reals and items stay variables in a box, so the checker does the sums."""
        box, taken = {}, {symbol.name for symbol in self.symbols}

        def held(name: str, value: Any, own: Variable | None = None) -> Any:
            if isinstance(value, list):
                return [held(f"{name}_{index}", item) for index, item in enumerate(value)]
            if not isinstance(value, Fraction):
                raise ValueError(
                    f"{name} = {value} is irrational, so it cannot stand in a certificate's statement"
                )
            while own is None and name in taken:
                name += "_"
            taken.add(name)
            box[variable := Variable(name) if own is None else own] = value, value
            return variable

        values = {
            key: held(key.name, value, key if key.sort == "real" else None)
            if getattr(key, "sort", "") in ("real", "sequence", "rows")
            else value
            for key, value in point.items()
        }
        return self.subs(graph.bindings(values)), box


def public_point(point: Point) -> Point:
    shown = {}
    for symbol, value in point.items():
        if not isinstance(symbol, Unknown):
            shown[symbol] = public(value)
        elif symbol.sort in ("size", "integer"):
            shown[value_of(symbol)] = len(value) if symbol.sort == "size" else int(value)
        elif symbol.has_length:
            shown[symbol] = [
                list(map(public, item)) if symbol.sort == "rows" else public(item) for item in value
            ]
        else:
            shown[symbol] = value
    return shown


def is_long(value: Any) -> bool:
    """Whether a reader cannot tell the size of an exact number at a glance."""
    if isinstance(value, Fraction):
        return abs(value.numerator) * value.denominator >= _LONG_RATIO
    return hasattr(value, "evalf") and (len(text := str(value)) > _LONG_FORMULA or "RootOf" in text)


def show_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        if len(value) <= _LONG_LIST:
            return f"[{', '.join(map(show_value, value))}]"
        head, tail = (", ".join(map(show_value, part)) for part in (value[: _LONG_LIST - 4], value[-2:]))
        return f"[{head}, ..., {tail}] ({len(value):,} items)"
    if not is_long(value):
        return str(value)
    rounded = f"about {to_decimal(approximate(value), SHOWN_DIGITS):g}"
    try:
        return f"{rounded} (exactly {value})"
    except ValueError:
        return f"{rounded} (a fraction of over 4,300 digits)"


def show_claim(claim: Node, most: int = 200) -> str:
    """Its first line, cut short."""
    return _cut(repr(claim).partition("\n")[0], most)


def show_abbreviations(claim: Node, most: int = 200) -> str:
    """What the printer's own names in its first line stand for. Functions and states bear the author's names."""
    first, *lines = repr(claim).split("\n  where ")
    used = set(re.findall(r"\w+", first[:most]))
    return _cut(", ".join(line for line in lines if line.partition(" = ")[0] in used), most)


def _cut(text: str, most: int) -> str:
    return text if len(text) < most else f"{text[:most]} ..."


def show_point(point: Point, most: int = 12) -> str:
    shown = [f"{name} = {show_value(value)}" for name, value in list(point.items())[:most]]
    return ", ".join(shown) + (f", and {len(point) - most} more" if len(point) > most else "")
