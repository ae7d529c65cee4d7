"""Where a statement applies its functions, and the values at which a lemma applies them in the same way.

Matching works on the checker's normal forms, so it sees through algebra, scaling and the signs of ReLUs.
Any instance of a lemma is sound, so a guess need not be right.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from flint import fmpq

from exactnets.checker import digest
from exactnets.checker.logic import (
    APPLYING,
    Atoms,
    Context,
    Evaluator,
    Origin,
    Poly,
    Run,
    combine,
    key,
    subtract,
)
from exactnets.checker.writing import reach

_MOST_TARGETS, _MOST_MATCHES, _GUESSES, _ALIKE = 300, 600, 3, 2
_COUNTING = [{"inputs": 1, "nodes": [], "outputs": [0]}]


class Application(NamedTuple):
    head: Hashable
    arguments: list[Any]
    results: list[Poly]
    level: int
    """The number of applications that it is inside."""


class Watched(Atoms):
    """Atoms that remember each call, fold, tree and item that was evaluated."""

    def __init__(self) -> None:
        super().__init__(fmpq)
        self.applications: dict[Hashable, dict[Hashable, Application]] = defaultdict(dict)
        self.giving: dict[int, tuple[Application, int]] = {}
        """For an atom that is a result, its application and position."""
        self.level = 0

    def note(self, head: Hashable, arguments: list[Any], results: list[Poly]) -> None:
        found = Application(head, arguments, results, self.level)
        self.applications[head].setdefault(identity(arguments), found)
        for position, result in enumerate(results):
            if len(result) == 1 and len(monomial := max(result)) == 1 and monomial[0] in self.origins:
                self.giving.setdefault(monomial[0], (found, position))


class Watching(Context):
    def atoms(self) -> Watched:
        return Watched()

    def evaluator(self, definitions: list[Any], atoms: Atoms, whole: Collection[str]) -> Evaluator:
        return _Watcher(definitions, atoms, self, whole)


class _Watcher(Evaluator):
    atoms: Watched

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._shapes: dict[int, str] = {}

    def _shape(self, index: int) -> str:
        """Equal for definitions that differ only in their names, and in the numbers of the definitions they use."""
        if index not in self._shapes:
            definition = self.definitions[index]
            nodes = [
                [n[0], self._shape(n[1]), *n[2:]] if n[0] in APPLYING else n
                for n in definition.get("nodes", ())
            ]
            self._shapes[index] = digest(
                [definition["inputs"], nodes, definition.get("outputs"), definition.get("blocks")]
            )
        return self._shapes[index]

    def _node(self, node: Any, values: list[Any], owner: int, depth: int) -> Any:
        kind, atoms = node[0], self.atoms
        if depth or kind not in ("call", "fold", "tree", "at", "integral"):
            return super()._node(node, values, owner, depth)
        fields = node[1:] if kind == "at" else node[2:]
        arguments = [values[i] for field in fields for i in (field if isinstance(field, list) else [field])]
        head = kind, len(arguments) if kind == "at" else self._shape(node[1])
        first = len(atoms.kinds)
        atoms.level += 1
        try:
            value = super()._node(node, values, owner, depth)
        finally:
            atoms.level -= 1
        # A fold of n + 1 steps is also one of n steps. A lemma about either may help.
        for origin in self._loops_from(first) if kind == "fold" else ():
            is_own = origin.definitions is self.definitions and origin.function == node[1]
            if is_own and origin.operands[0] != arguments[0]:
                atoms.level += 1
                atoms.note(head, [origin.operands[0], *arguments[1:]], list(map(atoms.poly, origin.outputs)))
                atoms.level -= 1
        atoms.note(head, arguments, value if isinstance(value, list) else [value])
        return value

    def note_expanded(self, first: int) -> None:
        """Note the folds and trees from this atom on, which the rule `expand` made without evaluating a node."""
        atoms = self.atoms
        for origin in self._loops_from(first):
            own = _Watcher(origin.definitions, atoms, self.context, self.whole)
            head = atoms.kinds[origin.outputs.start], own._shape(origin.function)
            arguments = [origin.operands[0], *(value for field in origin.operands[1:] for value in field)]
            atoms.note(head, arguments, list(map(atoms.poly, origin.outputs)))

    def _loops_from(self, first: int) -> Iterator[Origin]:
        """The folds and trees from this atom on that hold no placeholder."""
        for atom in range(first, len(self.atoms.kinds)):
            if self.atoms.kinds[atom] in ("fold", "tree"):
                origin: Any = self.atoms.origins[atom]
                yield from [origin] if atom == origin.outputs.start and not origin.head[1] else []


def identity(values: Sequence[Any]) -> Hashable:
    """Equal for values that were written alike."""

    def of(value: Any) -> Hashable:
        if isinstance(value, dict):
            return key(value)
        source = value.family and value.family.source
        if isinstance(source, Origin):
            source = digest(source.definitions[source.function]), identity(source.operands[0])
        elif isinstance(source, tuple):
            source = identity(source)
        return key(value.count), source, identity(value.items)

    return tuple(map(of, values))


def counted(count: Poly, evaluator: Evaluator) -> Run:
    """The value of a size."""
    own = Evaluator(_COUNTING, evaluator.atoms, evaluator.context)
    run: Run = own.apply("range", Origin(definitions=_COUNTING, operands=[[]]), [count], 0)
    return run


class Solution(NamedTuple):
    rows: dict[int, tuple[dict[int, Any], Poly]]
    """For a variable of the lemma: the weights of other ones beside it, and what that sum equals in the goal."""
    runs: dict[int, Run]

    def with_equation(self, weights: dict[int, Any], value: Poly) -> Solution | None:
        weights = dict(weights)
        for variable in [variable for variable in weights if variable in self.rows]:
            weights, value = _without(variable, weights, value, *self.rows[variable])
        if not weights:
            return None if value else self
        pivot = min(weights)
        lead = weights.pop(pivot)
        row = {v: w / lead for v, w in weights.items()}, combine([(1 / lead, value)])
        rows = {v: _without(pivot, dict(own), rest, *row) for v, (own, rest) in self.rows.items()}
        return self._replace(rows=rows | {pivot: row})

    def known(self) -> dict[int, Any]:
        return {variable: value for variable, (others, value) in self.rows.items() if not others} | self.runs


def _without(variable: int, weights: dict[int, Any], value: Poly, others: dict[int, Any], rest: Poly) -> Any:
    factor = weights.pop(variable, 0)
    for other, weight in others.items() if factor else ():
        weights[other] = weights.get(other, 0) - factor * weight
    return {v: w for v, w in weights.items() if w}, combine([(1, value), (-factor, rest)])


class Pattern:
    """The applications of a statement, in atoms of its own. Its variables are the first of those."""

    def __init__(self, data: Any, arrays: dict[str, bytes], tick: Callable[[], None]) -> None:
        context, definitions = Watching(tick, arrays), data["definitions"]
        self.atoms, self.sorts, self.tick = context.atoms(), [sort for _, sort in data["variables"]], tick
        nets = [digest(definition) for definition in definitions if "blocks" in definition]
        evaluator = context.evaluator(definitions, self.atoms, nets)
        evaluator.call(len(definitions) - 1, [evaluator.variable(sort) for sort in self.sorts])
        found = [one for group in self.atoms.applications.values() for one in group.values()]
        self._known: dict[int, set[int]] = {}
        self._needs = {id(one): self._variables(one.arguments) for one in found}
        found.sort(key=lambda one: -len(self._needs[id(one)]))
        self.levels = [
            [one for one in found if one.level == level and self._needs[id(one)]] for level in range(3)
        ]

    def _variables(self, values: Sequence[Any]) -> set[int]:
        found: set[int] = set()
        for value in values:
            if isinstance(value, Run):
                source = value.family and value.family.source
                found |= self._variables(
                    [value.count, *value.items, *(source.operands[0] if isinstance(source, Origin) else ())]
                )
                found |= {source} if isinstance(source, int) else set()
                continue
            for atom in reach(self.atoms, [value]):
                found |= {atom} if atom < len(self.sorts) else self._behind(atom)
        return found

    def _behind(self, atom: int) -> set[int]:
        """The variables in the application that gives an atom, if one does."""
        if atom not in self._known:
            inner = self.atoms.giving.get(atom)
            self._known[atom] = self._variables(inner[0].arguments) if inner else set()
        return self._known[atom]

    def matches(self, goal: Watched, *, in_full: bool = False) -> list[dict[int, Any]]:
        """Values for some of its variables, at which its outermost applications are the goal's.

        Unless `in_full`, the next best is that those with the most variables are; and then the same further in.
        """
        for own in self.levels[: 1 if in_full else None]:
            for is_strict in (True, False)[: 2 - in_full]:
                found = islice(self._all(own, goal, Solution({}, {}), is_strict), _MOST_MATCHES)
                groups: dict[Hashable, dict[Hashable, dict[int, Any]]] = defaultdict(dict)
                for solution, targets in found:
                    if values := solution.known():
                        groups[frozenset(targets)].setdefault(
                            identity([values[v] for v in sorted(values)]), values
                        )
                if groups:
                    # Guesses at the signs of ReLUs give many instances that say the same. The simplest will do.
                    return [
                        values
                        for group in groups.values()
                        for values in sorted(group.values(), key=_size)[:_ALIKE]
                    ]
        return []

    def _all(
        self,
        own: list[Application],
        goal: Watched,
        solution: Solution,
        is_strict: bool,
        targets: tuple[int, ...] = (),
    ) -> Iterator[tuple[Solution, tuple[int, ...]]]:
        if not own:
            yield solution, targets
            return
        first, *rest = own
        is_matched = False
        if is_strict or not self._needs[id(first)] <= solution.known().keys():
            for target in list(goal.applications.get(first.head, {}).values())[:_MOST_TARGETS]:
                for more in self._unify(
                    list(zip(first.arguments, target.arguments, strict=True)), goal, solution
                ):
                    is_matched = True
                    yield from self._all(rest, goal, more, is_strict, (*targets, id(target)))
        if not is_strict and not is_matched and targets:
            yield from self._all(rest, goal, solution, is_strict, targets)

    def _unify(
        self,
        pairs: list[tuple[Any, Any]],
        goal: Watched,
        solution: Solution | None,
        seen: frozenset[Hashable] = frozenset(),
    ) -> Iterator[Solution]:
        while pairs and solution is not None:
            self.tick()
            (own, target), *pairs = pairs
            if isinstance(own, Run) != isinstance(target, Run):
                return
            if isinstance(own, Run):
                solution, more = self._runs(own, target, goal, solution)
                pairs = more + pairs
            elif any(len(monomial) > 1 for monomial in own):
                continue
            elif (atom := max((monomial[0] for monomial in own if monomial), default=-1)) < len(self.sorts):
                weights = {monomial[0]: weight for monomial, weight in own.items() if monomial}
                solution = solution.with_equation(weights, subtract(target, goal.constant(own.get((), 0))))
            elif self.atoms.kinds[atom] == "relu" or atom in self.atoms.giving:
                # Nested calls share their arguments, which would else be visited along each path.
                if (name := (key(own), key(target))) in seen:
                    continue
                for more in self._peeled(atom, own, target, goal):
                    yield from self._unify(more + pairs, goal, solution, seen | {name})
                return
        if solution is not None:
            yield solution

    def _runs(
        self, own: Run, target: Run, goal: Watched, solution: Solution
    ) -> tuple[Solution | None, list[Any]]:
        source, other = own.family and own.family.source, target.family and target.family.source
        if isinstance(source, int) and self.sorts[source] != "size" and not own.items:
            if own.rank != target.rank or identity([solution.runs.get(source, target)]) != identity([target]):
                return None, []
            solution = solution._replace(runs=solution.runs | {source: target})
            if self.sorts[source].startswith("function"):
                return solution, []
        counts = [combine([(1, run.count), (len(run.items), goal.one)]) for run in (own, target)]
        pairs: list[Any] = [tuple(counts)]
        if source is None and other is None and len(own.items) == len(target.items):
            pairs += zip(own.items, target.items, strict=True)
        elif (
            isinstance(source, Origin)
            and isinstance(other, Origin)
            and source.definitions[source.function] == other.definitions[other.function]
        ):
            pairs += zip(source.operands[0], other.operands[0], strict=True)
        return solution, pairs

    def _peeled(self, atom: int, own: Poly, target: Poly, goal: Watched) -> Iterator[list[tuple[Any, Any]]]:
        """Ways to pair the last atom of a polynomial with one of the target: the equations that are then left."""
        weight, rest = own[atom,], {monomial: c for monomial, c in own.items() if monomial != (atom,)}
        others = sorted(
            (m[0] for m in target if len(m) == 1 and goal.kinds[m[0]] == self.atoms.kinds[atom]), reverse=True
        )
        for other in others[:_GUESSES]:
            ratio, left = target[other,] / weight, {m: c for m, c in target.items() if m != (other,)}
            if atom in self.atoms.giving and other in goal.giving:
                (first, position), (second, place) = self.atoms.giving[atom], goal.giving[other]
                if (first.head, position, ratio) == (second.head, place, 1):
                    yield [*zip(first.arguments, second.arguments, strict=True), (rest, left)]
            elif goal.kinds[other] == "relu" and ratio > 0:
                z = goal.arguments[other]
                yield [(self.atoms.arguments[atom], combine([(ratio, z)])), (rest, left)]
                yield [
                    (self.atoms.arguments[atom], combine([(-ratio, z)])),
                    (rest, combine([(1, left), (target[other,], z)])),
                ]


def _size(values: dict[int, Any]) -> tuple[int, int]:
    polys = [value for value in values.values() if isinstance(value, dict)]
    return sum(map(len, polys)), sum(poly[max(poly)] < 0 for poly in polys if poly)
