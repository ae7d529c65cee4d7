"""Self-similarity: on each piece of an interval, the loops after n + 1 steps are an affine image of those after n.

The pieces end at the kinks of the first step. Where each is mapped to, and the image, are guessed from exact samples,
and then proved by induction. So the integral of a polynomial in the loops at n + 1 is that of another one at n.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from typing import Any

from flint import fmpq_mat

from exactnets.checker.cells import Walk
from exactnets.checker.integrals import is_bounded
from exactnets.checker.logic import Formula, Poly, combine, is_constant, key
from exactnets.checker.writing import reach
from exactnets.core import graph
from exactnets.core.algebraic import to_fmpq
from exactnets.core.claims import Claim, all_of
from exactnets.core.expr import ONE, ZERO, Expr, as_expr
from exactnets.core.sequences import as_steps
from exactnets.core.unknowns import Unknown
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.integrating.arguments import searched, shown
from exactnets.prover.integrating.forms import Integrand, Unsuited, composed
from exactnets.prover.lemmas import Lemma
from exactnets.prover.sampling import Sampler, values_at

Interval = tuple[Fraction, Fraction]
Spread = dict[Interval, Poly]
"""An integrand on each of some intervals. It stands for the sum of their integrals."""

UNIT = ZERO, ONE
_SAMPLES, _SIZES, _MOST_LOOPS, _MOST_PIECES, _MOST_RELUS = 30, 5, 6, 64, 40
NOT_SIMILAR = "its integrand was not found to repeat itself from one size to the next"


@dataclass
class Branch:
    """As s goes from 0 to 1, x runs from `source[0]` to `source[1]`, and its image through the `target`."""

    source: Interval
    target: Interval
    images: dict[int, Poly]
    """For an atom at x and n + 1, the same value in atoms at the image of x and n."""
    signs: list[Poly] = field(default_factory=list)
    """What the images of ReLUs take to be at least 0 on the target."""


class Similarity:
    def __init__(self, integrand: Integrand, subject: Unknown, conditions: Sequence[Claim]) -> None:
        self.forms, self.subject, self.conditions = integrand, subject, conditions
        self.atoms, self.budget = integrand.atoms, integrand.budget
        (self.x,), (self._axis,) = integrand.bound, integrand.axes
        self._next = {subject: as_steps(subject.length + 1)}
        if not integrand.is_fixed(polys_of([integrand.region])):
            raise Unsuited("the ends of a self-similar integral must be numbers")
        if not (ends := self._corners([integrand.region], [])):
            raise Unsuited("its region is empty")
        self.whole = ends[0], ends[-1]
        self._loops: list[range] = []
        self._scalars: set[int] = set()
        self._find_loops([integrand.poly], 0)
        self._relus = [a for a in integrand.varying([integrand.poly]) if self.atoms.kinds[a] == "relu"]
        sampler = Sampler(
            graph.symbols([*integrand.roots, *conditions]), all_of(conditions), self.budget.tick
        )
        generator = random.Random(0)
        self._samples = [
            (Fraction(generator.randint(1, 1008), 1009), point | {subject: (ZERO,) * (index % _SIZES)})
            for index, point in enumerate(sampler.points(_SAMPLES, 2))
        ]
        self.branches, self._columns = cache(self._branches), cache(self._sampled)
        self._signs: dict[Any, Lemma] = {}

    def later(self, node: Any) -> Any:
        return graph.substitute([node], self._next)[0]

    def earlier(self, spread: Spread) -> Spread:
        """What has the same integral at n as this has at n + 1."""
        found: Spread = {}
        for interval, poly in spread.items():
            for branch in self.branches(interval):
                self.budget.tick(20 * len(poly) ** 2)
                (a, b), (c, d) = branch.source, branch.target
                image = composed(poly, partial(self._image, branch))
                found[c, d] = combine([(1, found.get((c, d), {})), (to_fmpq(abs(b - a) / (d - c)), image)])
        return {interval: poly for interval, poly in found.items() if poly}

    def lemmas(self, branch: Branch) -> list[Lemma]:
        """That the images which `earlier` has used are right."""
        conditions, found = [*self.conditions, self.x >= 0, self.x <= 1], list[Lemma]()

        def claim(atoms: Sequence[int]) -> Claim:
            return all_of(
                self._along(self.later(self.forms.term(atom)), branch.source)
                == self._along(self.forms.expr(branch.images[atom]), branch.target)
                for atom in atoms
            )

        inner: list[Lemma] = []
        for loop in self._loops:
            # What holds of n + m steps is the lemma for m = 0, taken at n + m.
            run = self.forms.term(loop[0]).children[0].children[0]
            others = {
                s: as_steps(0) for s in graph.symbols([run]) if s.sort == "size" and s is not self.subject
            }
            lemma = shown(
                graph.substitute([claim(loop)], others), conditions, inner, self.budget, self.subject
            )
            inner += [lemma, replace(lemma, binding=dict(self._next))]
            found.append(replace(lemma, binding={self.subject: run}) if others else lemma)
        for poly in branch.signs:
            if (name := (key(poly), branch.target)) not in self._signs:
                sign = self._along(self.forms.expr(poly), branch.target) >= 0
                self._signs[name] = searched(sign, conditions, [], self.budget)
        signs = [self._signs[key(poly), branch.target] for poly in branch.signs]
        relus = [atom for atom in self._relus if atom in branch.images]
        return found + ([shown(claim(relus), conditions, found + signs, self.budget)] if relus else [])

    def _along(self, node: Expr, path: Interval) -> Expr:
        return node if path == UNIT else node.subs({self.x: path[0] + (path[1] - path[0]) * self.x})

    def _find_loops(self, polys: Sequence[Poly], depth: int) -> None:
        """Each loop that depends on x comes after those that its step runs."""
        for atom in sorted(reach(self.atoms, polys)):
            kind = self.atoms.kinds[atom]
            if not self.forms.varies(atom):
                self._scalars.add(atom)
            elif kind not in ("variable", "relu", "fold") or depth + len(self._loops) > _MOST_LOOPS:
                raise Unsuited(NOT_SIMILAR)
            elif kind == "fold" and (loop := self.atoms.origins[atom].outputs) not in self._loops:
                following = self.forms.of([self.later(self.forms.term(state)) for state in loop])
                inner = [a for a in reach(self.atoms, following) - set(loop) if self.atoms.kinds[a] == "fold"]
                self._find_loops(list(map(self.atoms.poly, inner)), depth + 1)
                self._loops.append(loop)

    def _corners(self, facts: Sequence[Formula], polys: Sequence[Poly]) -> list[Fraction]:
        if not self.forms.is_fixed(polys):
            raise Unsuited("the kinks of a self-similar integrand may not depend on a free symbol")
        found: set[Fraction] = set()
        for cell in Walk(self.atoms, facts, self.budget.tick, [self._axis], polys).cells():
            if not is_bounded(cell.cone):
                raise Unsuited("a self-similar integral must be over a bounded interval")
            found.update(Fraction(ray[1], ray[0]) for ray in cell.cone.rays)
            if len(found) > _MOST_PIECES:
                raise Unsuited(NOT_SIMILAR)
        return sorted(found)

    def _branches(self, interval: Interval) -> list[Branch]:
        """The first step makes the pieces, unless the start has taken that step already."""
        states = [self.forms.term(atom) for loop in self._loops for atom in loop]
        plain = [poly for poly in map(self.atoms.poly, self._relus) if self.forms.is_fixed([poly])]
        inside = self.forms.of([self.x >= interval[0], self.x <= interval[1]])
        for steps in (1, 0):
            sizes = {s: as_steps(steps * (s is self.subject)) for s in self.forms.symbols if s.sort == "size"}
            first, found = graph.substitute(states, sizes), []
            for piece in pairwise(self._corners(inside, [*self.forms.of(first), *plain])):
                if (branch := next(self._fitting(piece, interval, first), None)) is None:
                    break
                found.append(branch)
            else:
                return found
        raise Unsuited(NOT_SIMILAR)

    def _fitting(self, piece: Interval, interval: Interval, first: Sequence[Expr]) -> Iterator[Branch]:
        """A piece may be a copy of all there is, or of what some state makes of it."""
        wholes = [path[::way] for path in (self.whole, interval, UNIT) for way in (1, -1)]
        moved = zip(
            *(graph.evaluate(first, self._samples[0][1] | {self.x: end}) for end in piece), strict=True
        )
        for start, end in dict.fromkeys([*wholes, *moved]):
            source, target = (piece, (start, end)) if start < end else ((piece[1], piece[0]), (end, start))
            if start != end and (images := self._images(source, target)) is not None:
                yield Branch(source, target, images)

    def _images(self, source: Interval, target: Interval) -> dict[int, Poly] | None:
        slope, x = (source[1] - source[0]) / (target[1] - target[0]), self.atoms.poly(self._axis)
        images = {
            self._axis: combine(
                [(to_fmpq(slope), x), (to_fmpq(source[0] - slope * target[0]), self.atoms.one)]
            )
        }
        known = self._columns(target, 0) | {None: [ONE] * len(self._samples)}
        for position, loop in enumerate(self._loops):
            inner = [atom for other in self._loops[:position] for atom in other]
            for atom in loop:
                # Of several relations, the one that keeps to the state itself is likeliest to be inductive.
                order = list(dict.fromkeys([atom, *loop, None, self._axis, *inner, *sorted(self._scalars)]))
                weights = combination([known[a] for a in order], self._columns(source, 1)[atom])
                if weights is None:
                    return None
                images[atom] = {
                    () if a is None else (a,): w for a, w in zip(order, weights, strict=True) if w
                }
        return images

    def _sampled(self, path: Interval, more: int) -> dict[int | None, list[Fraction]]:
        atoms = [self._axis, *(atom for loop in self._loops for atom in loop), *self._scalars]
        return dict(zip(atoms, self._values(list(map(self.forms.term, atoms)), path, more), strict=True))

    def _values(self, terms: Sequence[Expr], path: Interval, more: int = 0) -> list[list[Fraction]]:
        order, rows = graph.walk(terms), []
        for share, point in self._samples:
            own = {
                self.x: path[0] + (path[1] - path[0]) * share,
                self.subject: point[self.subject] + (ZERO,) * more,
            }
            try:
                rows.append(values_at(order, point | own, self.budget.tick))
            except (ArithmeticError, ValueError):
                raise Unsuited(NOT_SIMILAR) from None
        return [[row[term] for row in rows] for term in terms]

    def _image(self, branch: Branch, atom: int) -> Poly:
        if atom not in branch.images:
            if self.forms.varies(atom):
                argument = composed(self.atoms.arguments[atom], partial(self._image, branch))
                branch.images[atom] = self._rectified(argument, branch)
            else:
                (branch.images[atom],) = self.forms.of([as_expr(self.later(self.forms.term(atom)))])
        return branch.images[atom]

    def _rectified(self, z: Poly, branch: Branch) -> Poly:
        """relu(z): by a ReLU that is at hand, or by the sign of z if that seems constant, or else by a new one."""
        value = self.atoms.relu(z)
        new = [
            a for a in self.forms.varying([value]) if self.atoms.kinds[a] == "relu" and a not in self._relus
        ]
        if is_constant(z) or not new:
            return value
        (seen,) = self._values([self.forms.expr(z)], branch.target)
        if min(seen) >= 0 or max(seen) <= 0:
            sign = 1 if min(seen) >= 0 else -1
            branch.signs += [combine([(sign, z)])] if atoms_of([z]) != {self._axis} else []
            return z if sign > 0 else {}
        self._relus += new
        if len(self._relus) > _MOST_RELUS:
            raise Unsuited(NOT_SIMILAR)
        return value


def combination(columns: Sequence[Sequence[Any]], wanted: Sequence[Any]) -> list[Any] | None:
    """Weights at which the columns add up to what is wanted. The first columns are preferred."""
    entries = [to_fmpq(entry) for row in zip(*columns, wanted, strict=True) for entry in row]
    reduced, rank = fmpq_mat(len(wanted), len(columns) + 1, entries).rref()
    weights: list[Any] = [0] * len(columns)
    for row in reduced.tolist()[:rank]:
        if (pivot := next(index for index, entry in enumerate(row) if entry)) == len(columns):
            return None
        weights[pivot] = row[-1]
    return weights
