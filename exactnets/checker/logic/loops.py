"""Folds, trees, quantifiers and integrals. Unless it unrolls, each is an atom, named by all that determines its value.

A function is part of such a name as its normal form on placeholders. What it captures holds only placeholders of a
smaller depth, so two functions with one normal form are the same function. An item is read at a placeholder that is
taken for a natural number, so a name, and what is known to be whole, hold at such indices: no other is ever run over.

A step can cite only atoms of depth 0. Those hold no free placeholder, and neither do the functions that made them.
So `meaning` and `instance` run at depth 0, and a witness depends on nothing but the statement's variables.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..data import require
from .atoms import Atoms, Origin
from .formulas import Formula, equal, join
from .polynomials import Poly, combine, key, negative, subtract
from .runs import Run

Function = Callable[[Sequence[Poly], int], Any]
"""Takes the arguments, and the number of enclosing functions that are being run on placeholders."""


class Loops:
    def __init__(self, atoms: Atoms) -> None:
        self.atoms = atoms

    def placeholders(self, count: int, depth: int) -> list[Poly]:
        return [
            self.atoms.named(("placeholder", depth, position), "placeholder")[0] for position in range(count)
        ]

    def any_item(self, run: Run, position: int, depth: int) -> Poly:
        """The item at a placeholder for an index, as argument number `position` of a function."""
        (index,) = self.atoms.named(("index", depth), "index")
        return run._replace(items=()).at([index], self.atoms, depth + 1)

    def fold(self, step: Function, run: Run, state: list[Poly], origin: Origin, depth: int) -> list[Poly]:
        """The state after state = step(state, item) for each item."""
        atoms, start = self.atoms, state
        count, items = run.unrolled(atoms, depth)
        if count:
            given = self.placeholders(len(start), depth)
            generic = step([*given, self.any_item(run, len(start), depth)], depth + 1)

            def meaning(state: list[Poly]) -> Formula:
                last = subtract(count, atoms.one)
                before = self.fold(step, Run(last, run.family), start, origin, 0)
                after = step([*before, Run(count, run.family).at([last], atoms, 0)], 0)
                cases = [(negative(count), start), (last, after)]
                return join(
                    "or", [join("and", [Formula(">=", sign), equal(state, value)]) for sign, value in cases]
                )

            head = "fold", depth, tuple(map(key, generic))
            operands = [Run(count, run.family), start, *origin.operands]
            named = origin._replace(head=head, arguments=[count, *start], operands=operands, meaning=meaning)
            state = atoms.applied("fold", len(start), named)
            # By induction, a step that keeps whole numbers whole leaves a whole start so; likewise for naturals.
            for known, test in ((atoms.integers, atoms.is_integer), (atoms.naturals, atoms.is_natural)):
                assumed = {atom for poly in given for (atom,) in poly}
                if all(map(test, start)) and all(test(poly, assumed) for poly in generic):
                    known.update(atom for poly in state for (atom,) in poly)
        for item in items:
            state = step([*state, item], depth)
        return state

    def tree(self, pair: Function, run: Run, origin: Origin, depth: int) -> Poly:
        """pair(tree of the first floor(n / 2) items, tree of the others); the item if there is one, and 0 if none."""
        atoms = self.atoms
        if not any(run.count):
            items = tuple(run.unrolled(atoms, depth)[1])
            if len(items) < 2:
                return items[0] if items else {}
            halves = items[: len(items) // 2], items[len(items) // 2 :]
            value: Poly = pair(
                [self.tree(pair, Run({}, None, half), origin, depth) for half in halves], depth
            )[0]
            return value
        require(run.rank == 1 and not run.items, "a tree takes a sequence of numbers, unknown or listed")

        def meaning(value: list[Poly]) -> Formula:
            half = atoms.floor(combine([(atoms.number(1, 2), run.count)]))
            rest = subtract(run.count, atoms.one)
            joined = pair(
                [self.tree(pair, part, origin, 0) for part in (Run(half, run.family), run.after(half))], 0
            )
            cases: list[tuple[Formula, list[Poly]]] = [
                (Formula(">=", negative(run.count)), [{}]),
                (Formula("==", rest), [run.at([{}], atoms, 0)]),
                (Formula(">=", subtract(rest, atoms.one)), joined),
            ]
            return join("or", [join("and", [sign, equal(value, result)]) for sign, result in cases])

        generic = [*pair(self.placeholders(2, depth), depth + 1), self.any_item(run, 2, depth)]
        head, operands = ("tree", depth, tuple(map(key, generic))), [run, *origin.operands]
        return atoms.applied(
            "tree", 1, origin._replace(head=head, arguments=[run.count], operands=operands, meaning=meaning)
        )[0]

    def every(self, holds: Function, run: Run, origin: Origin, depth: int) -> Formula:
        """Whether a condition holds of each item."""
        atoms = self.atoms
        count, items = run.unrolled(atoms, depth)

        def instance(values: Sequence[Poly]) -> Formula:
            (index,) = values
            require(atoms.is_integer(index), "an index is not seen to be a whole number")
            outside = [Formula(">", negative(index)), Formula(">=", subtract(index, count))]
            return join("or", [*outside, holds([Run(count, run.family).at([index], atoms, 0)], 0)])

        parts = []
        if count:
            head = "every", depth, holds([self.any_item(run, 0, depth)], depth + 1).key()
            named = origin._replace(
                head=head, arguments=[count], operands=[Run(count, run.family), *origin.operands]
            )
            parts.append(self._quantifier("every", named._replace(instance=instance, n_bound=1)))
        return join("and", parts + [holds([item], depth) for item in items])

    def for_all(self, holds: Function, n_bound: int, origin: Origin, depth: int) -> Formula:
        """Whether a condition holds of all real arguments."""
        head = "forall", depth, n_bound, holds(self.placeholders(n_bound, depth), depth + 1).key()
        return self._quantifier(
            "forall", origin._replace(head=head, instance=lambda v: holds(v, 0), n_bound=n_bound)
        )

    def integral(self, integrand: Function, n_bound: int, origin: Origin, depth: int) -> Poly:
        """The integral of a function that gives a region's condition and a value. Only an extension says more of it."""
        region, value = integrand(self.placeholders(n_bound, depth), depth + 1)
        head = "integral", depth, n_bound, region.key(), key(value)
        return self.atoms.applied("integral", 1, origin._replace(head=head, n_bound=n_bound))[0]

    def _quantifier(self, kind: str, origin: Origin) -> Formula:
        """The atom is 1 if each instance holds, and else 0. Then one fails at its witnesses."""

        def meaning(value: list[Poly]) -> Formula:
            assert origin.instance is not None
            return join(
                "or", [Formula(">", value[0]), origin.instance(self.witnesses(max(value[0])[0])).negated()]
            )

        return Formula(">", self.atoms.applied(kind, 1, origin._replace(meaning=meaning))[0])

    def witnesses(self, quantifier: int) -> list[Poly]:
        """Arguments at which the quantifier's condition fails if there are any, and else zeros."""
        kind, n_bound = self.atoms.kinds[quantifier], self.atoms.origins[quantifier].n_bound
        origin = Origin(operands=[quantifier], head=("witness", quantifier))
        found = self.atoms.applied("witness", n_bound, origin)
        for known in (self.atoms.integers, self.atoms.naturals) if kind == "every" else ():
            known.add(max(found[0])[0])
        return found
