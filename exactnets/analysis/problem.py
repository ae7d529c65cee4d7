"""A function on a domain, and the cells on which it is a polynomial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from flint import fmpq

from exactnets.checker import Rejected, integrals
from exactnets.checker.cells import Cone, Curve, Walk
from exactnets.checker.logic import Atoms, Context, Evaluator, Formula, Poly, is_constant
from exactnets.core import graph
from exactnets.core.claims import Claim, any_of, parts
from exactnets.core.domain import Domain, as_domain, read_domain
from exactnets.core.encode import Encoder
from exactnets.core.ends import without_smooth
from exactnets.core.expr import Constant, Expr, as_expr, variable
from exactnets.core.integers import only_prove
from exactnets.core.numbers import rational
from exactnets.core.sequences import unknown_size
from exactnets.core.smooth import is_smooth
from exactnets.core.steps import Step
from exactnets.core.tracing import walk_deep
from exactnets.core.unknowns import Unknown
from exactnets.nets.net import Net, NetCall
from exactnets.prover.domains import find_a_point
from exactnets.prover.jumps import cases
from exactnets.prover.outcomes import GaveUp
from exactnets.prover.statement import Point, Statement
from exactnets.runtime.budget import Budget, Undecided

DEFAULT_WIDTH = Fraction(1, 10**6)
MIN_WIDTH = Fraction(1, 10**100)


class Inexact(Exception):
    """No exact answer is within reach, so an enclosure is next."""


@contextmanager
def undecided_past_limits() -> Iterator[None]:
    """The checker's geometry refuses what is too large. To an analysis that is no answer, not a false proof."""
    try:
        yield
    except Rejected as error:
        raise Undecided(f"{error}; narrow the domain, or take fewer inputs with en.slice_net") from None


class _PolynomialAtoms(Atoms):
    def root(self, square: Any, z: Poly) -> Poly:
        raise Inexact

    def applied(self, kind: str, *arguments: Any) -> list[Poly]:
        """The cells would take such an atom for one more variable."""
        raise only_prove(kind)

    def reciprocal(self, z: Poly) -> Poly:
        """The checker reads 1/z as 0 unless z > 0, and lets it cancel. Here either would hide an error."""
        if not is_constant(z) or z.get((), 0) <= 0:
            raise Inexact
        return super().reciprocal(z)


class Cell(NamedTuple):
    cone: Cone
    curves: tuple[Curve, ...]
    values: list[tuple[Poly, int]]
    """Each target as an integer polynomial in the coordinates, and the number to divide it by."""


def read(f: Any, on: Any) -> tuple[list[Expr], Domain]:
    """The outputs of an expression, a list of them, or a net, which takes the domain's variables in order."""
    if isinstance(f, Net):
        names = [variable(f"x{index + 1}") for index in range(f.n_inputs)]
        domain = as_domain(dict.fromkeys(names, (None, None))) if on is None else read_domain(on, f.n_inputs)
        f, on = f(*domain.variables), domain
    return [as_expr(part) for part in (f if isinstance(f, list | tuple) else [f])], as_domain(on)


def read_one(f: Any, on: Any) -> tuple[Expr, Domain]:
    outputs, domain = read(f, on)
    if len(outputs) != 1:
        raise ValueError(
            f"this needs one function, not {len(outputs)}; pick an output, as in net(*inputs)[0]"
        )
    return outputs[0], domain


def read_width(width: Any) -> Fraction:
    # A tolerance decides nothing, so a float will do.
    value = Fraction(width) if isinstance(width, float) and 0 < width < 1e300 else rational(width)
    if value < MIN_WIDTH:
        raise ValueError(f"the width of an enclosure must be at least 1e-100, got {width}")
    return value


def pin_flat_sides(outputs: Sequence[Expr], domain: Domain) -> tuple[list[Expr], Domain, Point]:
    """Replace each variable whose interval is a single point by that number."""
    pinned = {name: low for name, (low, high) in domain.bounds.items() if low is not None and low == high}
    condition, *rest = graph.substitute(
        [domain.condition, *outputs], {n: Constant(v) for n, v in pinned.items()}
    )
    bounds = {name: ends for name, ends in domain.bounds.items() if name not in pinned}
    return rest, Domain(condition, bounds, domain.is_box), pinned


class Problem:
    def __init__(self, outputs: Sequence[Expr], domain: Domain, budget: Budget) -> None:
        self.outputs, self.domain, self.budget = outputs, domain, budget
        self.variables: list[Any] = list(
            dict.fromkeys([*domain.variables, *graph.symbols([domain.condition, *outputs])])
        )
        for symbol in self.variables:
            if isinstance(symbol, Unknown):
                raise unknown_size(symbol)
        nodes = walk_deep([domain.condition, *outputs])
        self.nets = [node.net for node in nodes if isinstance(node, NetCall)]
        self.has_roots = not all(net.is_rational for net in self.nets)
        self.atoms = _PolynomialAtoms(fmpq)
        self.inputs = [self.atoms.new("variable") for _ in self.variables]
        self.has_steps = any(isinstance(node, Step) for node in nodes)
        self.smooth_conditions: list[Claim] = []
        """The cells leave these out, and so cover more than the domain. For an end such as pi that is a hair."""
        if is_smooth([domain.condition]):
            self.smooth_conditions = [claim for claim in parts(domain.condition) if is_smooth([claim])]
        if not self.has_steps:
            _ = self.condition

    @cached_property
    def condition(self) -> Formula:
        """That of the cells."""
        try:
            formula: Formula = self.normalise([without_smooth(self.domain.condition)[0]])[0]
        except Inexact:
            raise ValueError(
                "the conditions of this domain must be piecewise polynomial; multiply out any divisor"
            ) from None
        return formula

    @cached_property
    def cases(self) -> list[Problem]:
        """Problems without steps, in the same variables, that divide the domain among them. Some may be empty."""
        if not self.has_steps:
            return [self]
        bounds = {name: self.domain.bounds.get(name, (None, None)) for name in self.variables}
        return [
            Problem(outputs, Domain(condition, bounds, False), self.budget)
            for outputs, condition in cases(self.outputs, self.domain.condition, self.budget)
        ]

    def normalise(self, nodes: Sequence[Any]) -> list[Any]:
        """Raises `Inexact` unless the nodes are piecewise polynomial."""
        if is_smooth(nodes):
            raise Inexact
        encoder = Encoder()
        index = encoder.define(self.variables, nodes)
        return Evaluator(encoder.definitions, self.atoms, Context(self.budget.tick, encoder.arrays)).call(
            index, self.inputs
        )

    def polys(self) -> list[Poly]:
        """The outputs, if they are piecewise polynomial."""
        return self.normalise(self.outputs)

    @cached_property
    def inside(self) -> Point:
        """A point of the domain. Raises if it is empty."""
        inside = find_a_point(Statement(any_of([]), self.domain), self.budget)
        if isinstance(inside, GaveUp):
            raise inside.as_error()
        ends = {
            name: [e for e in self.domain.bounds.get(name, ()) if e is not None] for name in self.variables
        }
        return {name: inside.get(name, [*ends[name], Fraction(0)][0]) for name in self.variables}

    def cells(self, targets: Sequence[Poly], *, disjoint: bool = False) -> Iterator[Cell]:
        """Coordinate i + 1 is variable i. Members of a union overlap unless `disjoint`."""
        condition = integrals.disjoint(self.condition, self.budget.tick) if disjoint else self.condition
        walk = Walk(self.atoms, condition.conjuncts(), self.budget.tick, targets=[*targets, *self.inputs])
        circuit, slots = walk.circuit, walk.targets[: len(targets)]
        for cell in walk.cells():
            values = [(circuit.poly(walk.value(cell, slot)), circuit.scales[slot]) for slot in slots]
            yield Cell(cell.cone, cell.curves, values)

    def point(self, coordinates: Sequence[Any]) -> Point:
        return dict(zip(self.variables, coordinates, strict=True))

    def within(self, radius: Fraction) -> Problem:
        return Problem(self.outputs, self.cube(radius) & self.domain, self.budget)

    def cube(self, radius: Fraction) -> Domain:
        return as_domain(dict.fromkeys(self.variables, (-radius, radius)))
