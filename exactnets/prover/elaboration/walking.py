"""The cell walk, written down as a proof.

A ReLU is split where it takes both signs on the region, and elsewhere is shown to keep one. Either way a fact gives its
value in the axes, and adding multiples of such facts rids any other fact of its ReLUs.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from exactnets.checker.cells import Vector, closes
from exactnets.checker.logic import Atoms, Formula, Poly, combine, degree, key, negative
from exactnets.checker.writing import reach
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.derivation import ONE
from exactnets.prover.elaboration.curves import by_curves
from exactnets.prover.elaboration.regions import Region
from exactnets.prover.elaboration.scopes import (
    Scope,
    branching,
    contradiction,
    inlined,
    scaled,
    substituted,
    summed,
)
from exactnets.prover.steps import Proof, Terms, either, node, then
from exactnets.runtime.budget import Tick

_LONG_ARGUMENT = 8
_WORTH_REWRITING = 4
"""How many settled ReLUs pay for each step that puts them into a fact once for all the cells below."""


def by_walking(
    atoms: Atoms,
    facts: Sequence[Formula],
    axes: Sequence[int],
    trees: Sequence[Sequence[Vector | None]],
    tick: Tick,
) -> Proof:
    """The trees are those of a `cells` step, for the axes in rising order."""
    scope, inside = Scope(tick), reach(atoms, polys_of(facts), axes).difference(axes)
    meanings = {atom: atoms.meaning(atom) for atom in sorted(inside)}
    read = Counter(
        atom for poly in (*polys_of(facts), *(atoms.arguments[a] for a in inside)) for m in poly for atom in m
    )
    outermost = {a: meanings[a] for a in inside if read[a] == 1 and len(atoms.arguments[a]) >= _LONG_ARGUMENT}
    facts = [_as_choice(fact, outermost, scope) for fact in facts]
    walk = _Walk(atoms, facts, meanings, axes, trees, tick)
    start = _Cell(Region.space(axes, tick), (), {}, dict.fromkeys(walk.relus), list(facts))
    proof = scope.justify(walk.root.justify(walk.refute(start, Scope(tick))))
    for atom, meaning in reversed(meanings.items()):
        proof = then(["unfold", atom], meaning, proof)
    return proof


def _as_choice(fact: Formula, meanings: dict[int, list[Formula]], scope: Scope) -> Formula:
    """A fact that rises with relu(z) holds with z or with 0 in its place, as |e| > c says e > c or -e > c.

    The "or" grows shorter on the way down, where the ReLU would be settled at full length on each cell.
    """
    rising = [m[0] for m, c in fact.poly.items() if len(m) == 1 and m[0] in meanings and c > 0]
    if fact.word not in (">=", ">") or len(rising) != 1:
        return fact
    weight, phases = -fact.poly[rising[0],], meanings[rising[0]][-1]
    parts = [Formula(fact.word, combine([(ONE, fact.poly), (weight, phase.poly)])) for phase in phases.parts]
    denials = (choice := Formula("or", {}, tuple(parts))).negated().parts
    closed = [
        ([phase], summed([(ONE, [fact]), (weight, [phase]), (ONE, [denial])]))
        for phase, denial in zip(phases.parts, denials, strict=True)
    ]
    refuted = node(["cases", phases], closed)
    return scope.defer(choice, lambda rest: node(either(choice), [(denials, refuted), ([choice], rest)]))


class _Relu:
    """v = relu(z). Side 1 is where v - z = 0, and side -1 where v = 0."""

    def __init__(self, argument: Poly, meaning: list[Formula], root: Scope) -> None:
        self.argument = argument
        above_zero, above_argument, self.choice = meaning
        self.floors = {1: above_argument, -1: above_zero}
        self.phases = dict(zip((1, -1), self.choice.parts, strict=True))
        self.rules = {side: self._rule(side, root) for side in (1, -1)}

    def sign(self, side: int) -> Terms:
        """side * z >= 0, given that phase."""
        return [(ONE, [self.floors[-side]]), (-ONE, [self.phases[side]])]

    def _rule(self, side: int, root: Scope) -> Formula:
        """-side * z > 0, or that phase holds. With it, a ReLU whose argument may be 0 is settled in two steps."""
        own, other = self.phases[side], self.phases[-side]
        rule = Formula("or", {}, (Formula(">", combine([(-side * ONE, self.argument)])), own))

        def prove(rest: Proof) -> Proof:
            sign, unequal = denial = rule.negated().parts
            above, below = unequal.disjuncts()
            sides = [
                ([above], summed([(ONE, [above]), (ONE, [sign]), (-ONE, [other])])),
                ([below], summed([(ONE, [below]), (ONE, [self.floors[side]])])),
            ]
            phases = [([own], node(["clash", unequal, own])), ([other], node(["cases", unequal], sides))]
            refuted = node(["cases", self.choice], phases[::side])
            return node(either(rule), [(denial, refuted), ([rule], rest)])

        return root.defer(rule, prove)


@dataclass
class _Cell:
    region: Region
    curves: tuple[Formula, ...]
    values: dict[int, Formula]
    """For each settled ReLU, the fact v - value = 0."""
    relus: dict[int, tuple[Poly, Terms] | None]
    """The others. Once its ReLUs are settled, an argument is there in the axes, with the terms that make it so."""
    facts: list[Formula]
    """Those that have yet to be imposed."""

    def copy(self, *facts: Formula) -> "_Cell":
        return replace(self, values=dict(self.values), relus=dict(self.relus), facts=[*facts, *self.facts])


class _Walk:
    def __init__(
        self,
        atoms: Atoms,
        facts: Sequence[Formula],
        meanings: dict[int, list[Formula]],
        axes: Sequence[int],
        trees: Sequence[Sequence[Vector | None]],
        tick: Tick,
    ) -> None:
        self.axes, self.trees, self.tick, self.root = set(axes), trees, tick, Scope(tick)
        self.urgency: dict[int, int] = {}
        for position, poly in enumerate(polys_of(facts)):
            self.urgency = dict.fromkeys(reach(atoms, [poly], self.axes) - self.axes, position) | self.urgency
        self.relus = {
            atom: _Relu(atoms.arguments[atom], meanings[atom], self.root) for atom in sorted(self.urgency)
        }
        self.inner = {atom: atoms_of([relu.argument]) - self.axes for atom, relu in self.relus.items()}
        self._needs: dict[Formula, set[int]] = {}

    def refute(self, cell: _Cell, scope: Scope) -> Proof:
        """It changes the cell."""
        while not (proof := self._impose(cell, scope)) and self._settle(cell, scope):
            pass
        return scope.justify(proof or self._branch(cell, scope))

    def _ready(self, cell: _Cell) -> list[Formula]:
        self.tick(20 + 5 * len(cell.facts))
        for fact in cell.facts:
            if fact not in self._needs:
                self._needs[fact] = atoms_of(polys_of([fact])) - self.axes
        return [fact for fact in cell.facts if self._needs[fact] <= cell.values.keys()]

    def _impose(self, cell: _Cell, scope: Scope) -> Proof | None:
        """Take in the comparisons whose ReLUs are settled. Returns a proof if they leave nothing."""
        for fact in self._ready(cell):
            if fact.word in (">=", ">", "=="):
                cell.facts.remove(fact)
                terms = substituted(fact.poly, cell.values, self.tick)[1]
                if proof := self._add(cell, [(ONE, [fact]), *terms], scope):
                    return proof
        return None

    def _add(self, cell: _Cell, terms: Terms, scope: Scope) -> Proof | None:
        fact = scope.combine(terms) if len(terms) > 1 else terms[0][1][0]
        if degree(fact.poly) > 1:
            cell.curves += (fact,)
        elif region := cell.region.where(fact):
            cell.region = region
        else:
            return summed(inlined(contradiction([*cell.region.facts(), fact], self.tick), {fact: terms}))
        return None

    def _settle(self, cell: _Cell, scope: Scope) -> bool:
        """Settle the ReLUs that keep one sign on the region. Returns whether there were any."""
        before = len(cell.values)
        self.tick(len(cell.relus))
        for atom, known in list(cell.relus.items()):
            if known is None and self.inner[atom] <= cell.values.keys():
                known = cell.relus[atom] = substituted(self.relus[atom].argument, cell.values, self.tick)
            if known and degree(known[0]) <= 1 and (side := cell.region.side(known[0]) if known[0] else -1):
                self._keep(cell, atom, side, scope)
        return len(cell.values) > before

    def _keep(self, cell: _Cell, atom: int, side: int, scope: Scope, witness: Formula | None = None) -> None:
        """Settle a ReLU whose argument has that sign, by the region or else by the witness."""
        relu, region, known = self.relus[atom], cell.region, cell.relus[atom]
        assert known is not None
        value, terms = known

        def prove(rest: Proof) -> Proof:
            wrong = combine([(-side * ONE, value)])
            is_strict = witness.word == ">" if witness else region.is_positive(negative(wrong))
            denial, (opposite, own) = Formula(">=" if is_strict else ">", wrong), relu.rules[side].parts
            found = contradiction([witness, denial] if witness else [*region.facts(), denial], self.tick)
            start = relu.sign(-side) if is_strict else [(ONE, [opposite])]
            refuted = summed(inlined(found, {denial: start + scaled(-side * ONE, terms)}))
            if is_strict:
                return node(["cases", relu.choice], [([own], rest), ([relu.phases[-side]], refuted)][::side])
            return node(["cases", relu.rules[side]], [([opposite], refuted), ([own], rest)])

        scope.defer(relu.phases[side], prove)
        self._note(cell, atom, side, scope)

    def _note(self, cell: _Cell, atom: int, side: int, scope: Scope) -> None:
        phase, known = self.relus[atom].phases[side], cell.relus.pop(atom)
        terms = scaled(-ONE, known[1]) if known and side > 0 else []
        cell.values[atom] = scope.combine([(ONE, [phase]), *terms]) if terms else phase

    def _branch(self, cell: _Cell, scope: Scope) -> Proof:
        if ready := self._ready(cell):
            cell.facts.remove(choice := ready[0])
            parts = [part.conjuncts() for part in choice.disjuncts()]
            cases = ((part, self.refute(cell.copy(*part), Scope(self.tick))) for part in parts)
            return branching(["cases", choice], cases)
        known = {atom: pair[0] for atom, pair in cell.relus.items() if pair}
        ranks = {atom: (degree(value) > 1, self.urgency[atom]) for atom, value in known.items()}
        least, region = min(ranks.values(), default=(False, 0)), cell.region
        if not (known and cell.facts) or (
            least[0] and cell.curves and closes(region.cone, list(map(region.curve, cell.curves)), self.tick)
        ):
            return by_curves(region, cell.curves, self.trees)
        if len(cell.relus) > 1:
            cell.facts = [self._shortened(fact, cell.values, scope) for fact in cell.facts]
        best = [atom for atom, rank in ranks.items() if rank == least]
        # One split settles all the ReLUs that share its plane.
        planes = {atom: key(known[atom], 1 / known[atom][max(known[atom])]) for atom in best}
        counts = Counter(planes.values())
        most = max(counts.values())
        best = [atom for atom in best if counts[planes[atom]] == most]
        atom = best[len(best) // 2]
        if least[0]:
            return branching(["sign", known[atom]], self._signs(cell, atom, known[atom]))
        return branching(["cases", self.relus[atom].choice], self._phases(cell, atom))

    def _phases(self, cell: _Cell, atom: int) -> Iterator[tuple[list[Formula], Proof]]:
        relu, known = self.relus[atom], cell.relus[atom]
        assert known is not None
        for side, phase in relu.phases.items():
            half, scope = cell.copy(), Scope(self.tick)
            self._note(half, atom, side, scope)
            on = [(ONE, [relu.floors[-1]]), (-ONE, [half.values[atom]])]
            self._add(half, on if side > 0 else relu.sign(-1) + scaled(-ONE, known[1]), scope)
            yield [phase], self.refute(half, scope)

    def _signs(self, cell: _Cell, atom: int, value: Poly) -> Iterator[tuple[list[Formula], Proof]]:
        for side, curve in ((-1, Formula(">", negative(value))), (1, Formula(">=", value))):
            half, scope = cell.copy(), Scope(self.tick)
            half.curves += (curve,)
            self._keep(half, atom, side, scope, curve)
            yield [curve], self.refute(half, scope)

    def _shortened(self, fact: Formula, values: dict[int, Formula], scope: Scope) -> Formula:
        """The fact with the values put in, if that saves much."""
        is_plain, signs = fact.word in (">=", ">", "=="), fact.signs()
        self.tick(fact.size)
        settled = sum(atom in values for sign in signs for monomial in sign.poly for atom in monomial)
        if settled < _WORTH_REWRITING * max(1 if is_plain else 2 + len(signs), fact.size / 16):
            return fact
        changes = {sign: substituted(sign.poly, values, self.tick) for sign in signs}
        if is_plain:
            return scope.combine([(ONE, [fact]), *changes[fact][1]])

        def changed(old: Formula) -> Formula:
            return Formula(old.word, changes[old][0] if old.is_sign else {}, tuple(map(changed, old.parts)))

        return scope.defer(new := changed(fact), partial(self._replace, fact, new, changes))

    def _replace(
        self, old: Formula, new: Formula, changes: dict[Formula, tuple[Poly, Terms]], rest: Proof
    ) -> Proof:
        def refuted(part: Formula, denial: Formula) -> Proof:
            if not part.is_sign:
                pairs = zip(part.parts, denial.parts, strict=True)
                if part.word == "or":
                    return node(["cases", part], [(a.conjuncts(), refuted(a, b)) for a, b in pairs])
                return node(["cases", denial], [(b.conjuncts(), refuted(a, b)) for a, b in pairs])
            terms, scope = changes[part][1], Scope(self.tick)
            if part.word in (">=", ">"):
                return summed([(ONE, [part]), *terms, (ONE, [denial])])
            equal, unequal, weight = (part, denial, ONE) if part.word == "==" else (denial, part, -ONE)
            moved = scope.combine([(ONE, [equal]), *scaled(weight, terms)])
            return scope.justify(node(["clash", unequal, moved]))

        denial = new.negated()
        return node(either(new), [(denial.conjuncts(), refuted(old, denial)), ([new], rest)])
