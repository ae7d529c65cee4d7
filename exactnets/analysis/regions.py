"""Linear regions of piecewise-linear functions: activation cells, maximal pieces and breakpoints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import fmpz_mat

from exactnets.analysis.climbing import is_piecewise_linear
from exactnets.analysis.polytopes import integrals, ring, vertex
from exactnets.analysis.problem import Inexact, Problem, read, undecided_past_limits
from exactnets.checker.cells import Cone, Vector, blend
from exactnets.checker.integrals import facets, has_interior, is_bounded
from exactnets.checker.logic import Poly
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fmpq, to_fraction
from exactnets.core.expr import Relu, affine, rectify
from exactnets.core.graph import connected
from exactnets.core.numbers import vector
from exactnets.core.steps import refuse_steps
from exactnets.nets.net import Net
from exactnets.prover.algebra import value_at
from exactnets.prover.cell_search import centre
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, keeps_timeout

Point = tuple[Fraction, ...]


@dataclass(frozen=True, eq=False)
class Region:
    """A convex polyhedron on which the function is x -> matrix x + bias. Coordinates follow `variables`."""

    matrix: tuple[Point, ...]
    bias: Point
    cone: Cone = field(repr=False)
    _owner: Regions = field(repr=False)

    @property
    def variables(self) -> list[Any]:
        return self._owner.problem.variables

    @cached_property
    def vertices(self) -> list[Point]:
        """In increasing order on a line, and anticlockwise in the plane."""
        first, *rest = sorted(vertex(ray) for ray in self.cone.rays if ray[0])
        if len(first) == 2:
            rest.sort(key=lambda p: (p[0] == first[0], (p[1] - first[1]) / (p[0] - first[0] or 1)))
        return [first, *rest]

    @property
    def rays(self) -> list[tuple[int, ...]]:
        """The directions in which it is unbounded. With the vertices they generate it."""
        lines = [[sign * entry for entry in line] for line in self.cone.lines for sign in (1, -1)]
        return [tuple(ray[1:]) for ray in (*self.cone.rays, *lines) if not ray[0]]

    @property
    def point(self) -> Point:
        """A point of its interior."""
        return vertex(centre(self.cone))

    @property
    def volume(self) -> Fraction | float:
        if not is_bounded(self.cone):
            return float("inf")
        return to_fraction(integrals([ring(len(self.point)).constant(1)], self.cone, lambda: None)[0])

    @property
    def pattern(self) -> tuple[bool, ...]:
        """Which ReLUs are active: for a net, layer by layer."""
        return self._owner.pattern(self.point)

    def __call__(self, point: Any) -> Point:
        exact = vector(point, "the point")
        if len(exact) != len(self.variables):
            raise ValueError(f"the point needs {len(self.variables)} coordinates, got {len(exact)}")
        return tuple(
            sum(map(Fraction.__mul__, row, exact), b) for row, b in zip(self.matrix, self.bias, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Piece:
    """A largest connected set on which the function is one affine map. It need not be convex."""

    matrix: tuple[Point, ...]
    bias: Point
    cells: list[Region] = field(repr=False)


class Regions:
    """The cells with interior. With `every_unit`, even the kinks that cancel divide them."""

    def __init__(self, f: Any, on: Any, budget: Budget, *, every_unit: bool = False) -> None:
        outputs, domain = read(f, on)
        self.problem = problem = Problem(outputs, domain, budget)
        if problem.has_steps:
            refuse_steps(graph.walk_inlined([*outputs, domain.condition]), "this needs a continuous function")
        if problem.smooth_conditions:
            raise ValueError(
                f"regions have rational corners, so the domain cannot hold {problem.smooth_conditions[0]!r:.60}; "
                "take rational ends just beyond, such as en.Q(22, 7) for pi"
            )
        budget.activity = "walking the linear regions"
        _ = problem.inside
        if problem.has_roots:
            raise ValueError(
                "the net's weights hold irrational square roots, so its regions and slopes are not rational; "
                "net.rounded() is a nearby net that can be walked"
            )
        try:
            self.polys = problem.polys()
        except Inexact:
            self.polys = []
        if not self.polys or not is_piecewise_linear(problem, self.polys):
            raise ValueError(
                "this needs a piecewise-linear function on a piecewise-linear domain, such as a net on a box"
            )
        self._units = []
        if every_unit:
            units = _hidden_units(f, domain.variables) if isinstance(f, Net) else _relus(outputs)
            self._units = problem.normalise(units)

    def __iter__(self) -> Iterator[Region]:
        problem, found = self.problem, False
        axes = range(1, len(problem.variables) + 1)
        # One further target that reads every unit makes the walk settle them all.
        reader: Poly = {(atom,): to_fmpq(1) for atom in reach(problem.atoms, self._units)}
        for cell in problem.cells([*self.polys, reader], disjoint=True):
            if has_interior(cell.cone):
                found, maps = True, cell.values[:-1]
                matrix = tuple(
                    tuple(Fraction(poly.get((axis,), 0), scale) for axis in axes) for poly, scale in maps
                )
                yield Region(
                    matrix, tuple(Fraction(poly.get((), 0), scale) for poly, scale in maps), cell.cone, self
                )
        if not found:
            raise ValueError(
                "the domain has no interior; substitute its equations into the function, or use en.slice_net"
            )

    def pattern(self, point: Point) -> tuple[bool, ...]:
        values: list[Any] = [to_fmpq(x) for x in point]
        for z in self.problem.atoms.arguments[len(values) :]:
            values.append(max(value_at(z, values), 0))
        return tuple(value_at(unit, values) > 0 for unit in self._units)


def _hidden_units(net: Net, values: Sequence[Any]) -> list[Any]:
    """All of them in order, though they be constant or feed nothing."""
    units = []
    for layer in net.layers[:-1]:
        values = [
            rectify(affine(zip(weights, [values[column] for column in columns], strict=True), bias))
            for (columns, weights), bias in zip(layer.rows, layer.bias, strict=True)
        ]
        units += values
    return units


def _relus(outputs: Sequence[Any]) -> list[Any]:
    order = graph.walk_inlined(outputs)
    level: dict[Any, int] = {}
    for node in order:
        level[node] = isinstance(node, Relu) + max((level[child] for child in node.inlined()), default=0)
    return sorted((node for node in order if isinstance(node, Relu)), key=level.__getitem__)


def neighbours(regions: Sequence[Region], budget: Budget) -> Iterator[tuple[int, int, Vector]]:
    """The pairs that share a facet, with a point inside it. Cells of one convex domain meet face to face."""
    # All cells contain the same lines. A ray is made unique by sliding it along them onto fixed planes.
    basis: list[tuple[int, Vector]] = []

    def reduced(ray: Vector) -> Vector:
        for axis, line in basis:
            ray = blend(abs(line[axis]), ray, -ray[axis] * (1 if line[axis] > 0 else -1), line)
        return ray

    for line in map(reduced, regions[0].cone.lines):
        basis.append((next(axis for axis, entry in enumerate(line) if entry), line))
    waiting: dict[frozenset[tuple[int, ...]], int] = {}
    for index, region in enumerate(regions):
        budget.tick()
        rays = [tuple(reduced(ray)) for ray in region.cone.rays]
        for facet in facets(region.cone, frozenset(range(len(rays)))):
            shared = frozenset(rays[position] for position in facet)
            if any(ray[0] for ray in shared) and waiting.setdefault(shared, index) != index:
                yield waiting.pop(shared), index, [sum(column) for column in zip(*shared, strict=True)]


@undecided_past_limits()
def activation_cells(f: Any, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT) -> list[Region]:
    """The convex cells on which every ReLU keeps its state. A domain that is not convex divides them further.

    Each has `.vertices`, `.rays`, an inner `.point`, `.volume`, the `.pattern` of active ReLUs, and the affine map
    `.matrix`, `.bias`.
    """
    with Budget(timeout) as budget:
        return sorted(Regions(f, on, budget, every_unit=True), key=lambda region: region.point)


@undecided_past_limits()
def linear_pieces(f: Any, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT) -> list[Piece]:
    """The maximal linear pieces: cells joined across facets where their affine maps agree.

    >>> from exactnets import maximum, variables
    >>> len(linear_pieces(maximum(variables("x", 4))))
    4
    """
    with Budget(timeout) as budget:
        found = Regions(f, on, budget)
        regions = sorted(found, key=lambda region: region.point)
        alike: dict[Any, list[Region]] = defaultdict(list)
        for region in regions:
            alike[region.matrix, region.bias].append(region)
        pieces = []
        parts = [] if is_polyhedron(found.problem) else [cell.cone for cell in found.problem.cells([])]
        for (matrix, bias), group in alike.items():
            links: list[list[int]] = [[] for _ in group]
            pairs: Iterator[Any] = _touching(group, parts, budget) if parts else neighbours(group, budget)
            for number, (a, b, *_) in enumerate(pairs if len(group) > 1 else ()):
                links[a].append(number)
                links[b].append(number)
            pieces += [Piece(matrix, bias, [group[index] for index in part]) for part in connected(links)]
        return sorted(pieces, key=lambda piece: piece.cells[0].point)


def is_polyhedron(problem: Problem) -> bool:
    facts = problem.condition.conjuncts()
    atoms = reach(problem.atoms, [fact.poly for fact in facts])
    return all(fact.word in (">=", ">", "==") for fact in facts) and all(
        a < len(problem.variables) for a in atoms
    )


def _touching(regions: Sequence[Region], domain: Sequence[Cone], budget: Budget) -> Iterator[tuple[int, int]]:
    """The pairs that share part of a facet within the domain, for cells that may not meet face to face."""

    def wall(cone: Cone, other: Cone) -> Cone | None:
        """The common part, if it has one dimension less than the space."""
        part: Cone | None = cone
        for bit, normal in enumerate(other.normals):
            part = part and part.where(normal, ">" if other.strict >> bit & 1 else ">=", budget.tick)
        rank = part and fmpz_mat([list(ray) for ray in (*part.rays, *part.lines)]).rank()
        return part if rank == len(cone.rays[0]) - 1 else None

    closures = [region.cone._replace(strict=1) for region in regions]
    for b, second in enumerate(closures):
        for a, first in enumerate(closures[:b]):
            if (shared := wall(first, second)) and any(wall(shared, part) for part in domain):
                yield a, b


@keeps_timeout
def breakpoints(f: Any, *, on: Any = None, timeout: float = DEFAULT_TIMEOUT) -> list[tuple[Fraction, Any]]:
    """The points (x, f(x)) at which a function of one variable changes slope, and the domain's finite ends."""
    points = {}
    for piece in linear_pieces(f, on=on, timeout=timeout):
        first, last = piece.cells[0], piece.cells[-1]
        if len(first.point) != 1:
            raise ValueError(
                f"breakpoints need one variable, not {len(first.point)}; use en.linear_pieces or en.slice_net"
            )
        for cell, direction, (x,) in ((first, -1, first.vertices[0]), (last, 1, last.vertices[-1])):
            if all(ray[0] * direction < 0 for ray in cell.rays):
                value = cell([x])
                points[x] = value[0] if len(value) == 1 else value
    return sorted(points.items())
