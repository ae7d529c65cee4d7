"""What is true of the smooth atoms at hand: instances of laws and of Taylor's theorem."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, pairwise
from typing import Any

from exactnets.checker import write_ratio
from exactnets.checker.enclosures import MAX_UNIT_BITS, Box, Unbounded, instance_of, remainder
from exactnets.checker.logic import (
    Atoms,
    Formula,
    Poly,
    combine,
    equal,
    join,
    key,
    multiply,
    negative,
    subtract,
)
from exactnets.core.algebraic import to_fraction
from exactnets.prover.algebra import atoms_of, curved_atoms, polys_of
from exactnets.prover.smooth.extents import Ends, axes_of, longest_number, smooth_atoms
from exactnets.prover.steps import Branches, Proof, node
from exactnets.runtime.budget import Tick

WHOLE_LINE: Ends = None, None
_FEW, _ALL_PAIRS, _MOST_PEELED, _MOST_ROOT, _MOST_ORDER = 8, 10, 8, 24, 16
_WAVES, _MIRRORS = ("sin", "cos"), {"sin": "mirror", "cos": "mirror", "tanh": "tanh odd", "atan": "atan odd"}


class Facts:
    """A growing list. `justify` keeps the steps for those that a proof needs."""

    def __init__(self, atoms: Atoms, given: Sequence[Formula], tick: Tick) -> None:
        self.atoms, self.given, self.tick = atoms, given, tick
        self.own = smooth_atoms(atoms, given)
        """The atoms that the claim is about, and those that are the same by an inverse function."""
        self.bits = min(48 + longest_number(atoms, given), MAX_UNIT_BITS // 2)
        self._steps: dict[Hashable, tuple[list[Any], Branches, Sequence[Formula]]] = {}

    @property
    def found(self) -> list[Formula]:
        return [fact for _, _, facts in self._steps.values() for fact in facts]

    def justify(self, proof: Proof) -> Proof:
        for step, closed, facts in reversed(self._steps.values()):
            proof = proof if proof.used.isdisjoint(facts) else node(step, [*closed, (facts, proof)])
        return proof

    def head(self, atom: int) -> tuple[str, Any]:
        return self.atoms.origins[atom].head  # type: ignore[return-value]

    def argument(self, atom: int) -> Poly:
        return self.atoms.origins[atom].arguments[0]

    def base(self, atom: int) -> int:
        """Where its Taylor coefficients are rational."""
        return int(self.head(atom)[0] in ("log", "pow"))

    def is_constant(self, atom: int) -> bool:
        return not axes_of(self.atoms, [self.atoms.poly(atom)])

    def law(self, name: str, *values: Any) -> None:
        polys = [value if isinstance(value, dict) else self.atoms.constant(value) for value in values]
        label: Any = name, *map(key, polys)
        if label not in self._steps:
            self._add(label, ["law", name, polys], instance_of(self.atoms, name, polys))

    def taylor(self, atom: int, order: int, ends: Ends = WHOLE_LINE, centre: Poly | None = None) -> None:
        centre = self.atoms.constant(self.base(atom)) if centre is None else centre
        if (label := (atom, order, ends, key(centre))) not in self._steps:
            exponent = self.head(atom)[1] or 1
            unit = math.factorial(order) * exponent.denominator**order << self.bits
            written = tuple(None if end is None else write_ratio(end) for end in ends)
            step = ["taylor", atom, centre, order, written, Fraction(unit)]
            self._add(label, step, remainder(self.atoms, atom, centre, order, ends, unit))

    def _add(self, label: Hashable, step: list[Any], formula: Formula, closed: Branches = ()) -> None:
        self.tick(200 + 10 * formula.size)
        self._steps[label] = step, closed, formula.conjuncts()

    def add_constants(self) -> None:
        """A narrow range for each monomial that has no variable in it, such as pi or 1/e."""
        atoms, facts = self.atoms, [*self.given, *self.found]
        polys = [*polys_of(facts), *map(self.argument, smooth_atoms(atoms, facts))]
        fixed = set(filter(self.is_constant, atoms_of(polys)))
        box = Box(atoms, [], [], ("", 1, 2**self.bits), self.tick)
        monomials = {m for poly in polys for m in poly if m and fixed.issuperset(m)} | {(a,) for a in fixed}
        for monomial in sorted(monomials - self._steps.keys()):
            with suppress(Unbounded):
                value = {monomial: atoms.one[()]}
                for sign, end in zip((1, -1), box.ends(box.model(value)), strict=True):
                    gap = combine([(sign, value), (atoms.number(-sign * end, box.unit), atoms.one)])
                    denied = Formula(">", negative(gap))
                    closed = node(["enclose", [], [], [[denied, "", 1, Fraction(box.unit)]]])
                    label = monomial if sign > 0 else (sign, monomial)
                    self._add(label, ["sign", gap], Formula(">=", gap), [([denied], closed)])

    def add_ranges(self, listed: Sequence[int]) -> None:
        for atom in listed:
            (name, exponent), z = self.head(atom), self.argument(atom)
            if name in _WAVES:
                self.taylor(atom, 0)
            elif name == "pow":
                self.law("pow sign", z, exponent)
            elif name != "log":
                self.law("exp sign" if name == "exp" else f"{name} range", z)

    def add_plain(self) -> None:
        """Signs, order, slopes and tangents at the base. Only roots bring products."""
        self._add_inverses()
        listed = smooth_atoms(self.atoms, [*self.given, *self.found])
        self.add_ranges(listed)
        for atom in listed:
            (name, exponent), z, base = self.head(atom), self.argument(atom), self.base(atom)
            self.taylor(atom, 0, (base, base))
            self._add_order(atom, self.atoms.constant(base))
            if name in ("exp", "log"):
                self.law(f"{name} tangent", base, z)
            elif name == "pow":
                self.taylor(atom, 2)
                if max(abs(exponent.numerator), exponent.denominator) <= _MOST_ROOT:
                    self.law("pow root", z, abs(exponent.numerator), exponent.denominator)
                    if exponent < 0:
                        self.law("pow sum", z, exponent, -exponent)
                        self.law("pow sign", z, -exponent)
        for first, second in self.pairs(listed):
            a, b = self.argument(first), self.argument(second)
            values = [[self.atoms.poly(atom)] for atom in (first, second)]
            same = join("or", [equal([a], [b]).negated(), equal(*values)])
            self._add(("equal", first, second), ["equal", first, second], same)
            self._add_order(first, b)
            if a == negative(b) and self.head(first)[0] in _MIRRORS:
                self.law(_MIRRORS[self.head(first)[0]], a)
        self.add_constants()

    def pairs(self, listed: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Of one function. Among many, only those that were written in a row."""

        def is_useful(pair: tuple[int, int]) -> bool:
            if self.head(pair[0])[0] in _WAVES and all(map(self.is_constant, pair)):
                return False
            return set(pair) <= set(self.own) or len(subtract(*map(self.argument, pair))) <= 2

        for head in dict.fromkeys(map(self.head, listed)):
            alike = [atom for atom in listed if self.head(atom) == head]
            yield from filter(
                is_useful, combinations(alike, 2) if len(alike) <= _ALL_PAIRS else pairwise(alike)
            )

    def _add_order(self, atom: int, other: Poly) -> None:
        (name, exponent), z = self.head(atom), self.argument(atom)
        if name in _MIRRORS:
            self.taylor(atom, 1, centre=other)
        if name not in _WAVES or self._pi:
            for a, b in ((z, other), (other, z)):
                self.law(
                    "cos falls" if name == "cos" else f"{name} rises", a, b, *[exponent] * (name == "pow")
                )

    @property
    def _pi(self) -> Poly:
        """If the claim has it."""
        found = (a for a in self.own if self.head(a)[0] == "atan" and self.argument(a) == self.atoms.one)
        return combine((4, self.atoms.poly(atom)) for atom in found)

    def _named(self, *names: str) -> list[int]:
        return [atom for atom in self.own if self.head(atom)[0] in names]

    def _add_inverses(self) -> None:
        if ("inverses",) in self._steps:
            return
        self._steps["inverses",] = [], (), ()
        exps, logs = (self._named(name)[:_FEW] for name in ("exp", "log"))
        for atom in exps + logs if exps and logs else ():
            self.law("log of exp" if atom in exps else "exp of log", self.argument(atom))
        divisors = [
            z for kind, z in zip(self.atoms.kinds, self.atoms.arguments, strict=True) if kind == "reciprocal"
        ]
        for atom in exps:
            if any(z.keys() == {(), (atom,)} and z[()] == z[atom,] for z in divisors):
                self.law("tanh by exp", combine([(self.atoms.number(1, 2), self.argument(atom))]))
        for atom in self._named("pow")[:_FEW] if logs else ():
            self.law("log of pow", self.argument(atom), self.head(atom)[1])
        for atom in self._named(*_WAVES)[:_FEW] if self._pi else ():
            self._add_right_angles(self.argument(atom))
        self.own = smooth_atoms(self.atoms, [*self.given, *self.found])

    def _add_right_angles(self, z: Poly) -> Poly:
        """Take the multiples of pi/2 off an angle."""
        right = combine([(self.atoms.number(1, 2), self._pi)])
        turns = z.get(max(right), 0) / 2 if right else 0
        if turns and turns.denominator == 1 and abs(turns) <= _MOST_PEELED:
            for _ in range(int(abs(turns))):
                before, z = z, combine([(1, z), (-1 if turns > 0 else 1, right)])
                self.law("right angle", z if turns > 0 else before)
        return z

    def add_algebra(self) -> None:
        """Identities, and tangents between two atoms. These bring products."""
        self._add_inverses()
        exps, waves, logs, powers = (self._named(*n)[:_FEW] for n in (["exp"], _WAVES, ["log"], ["pow"]))
        tanhs = self._named("tanh")[:_FEW] if exps or len(self._named("tanh")) > 1 else []
        for atom in tanhs:
            self.law("tanh by exp", self.argument(atom))
        arguments = [*map(self.argument, exps), *(combine([(2, self.argument(atom))]) for atom in tanhs)]
        for a, b in _peeled(arguments):
            self.law("exp sum", a, b)
        angles = [self._add_right_angles(self.argument(atom)) for atom in waves]
        for a, b in list(_peeled(angles)):
            angles.append(b)
            for name in ("sin sum", "cos sum") if combine([(1, a), (1, b)]) else ("mirror",):
                self.law(name, *(a, b)[name == "mirror" :])
        for z in angles:
            self.law("circle", z)
        for first, second in combinations_with_replacement(logs, 2) if 1 < len(logs) <= _FEW // 2 else ():
            a, b = self.argument(first), self.argument(second)
            is_given = multiply(a, b) in map(self.argument, logs)
            if is_given or (first != second and not all(z in map(self.atoms.poly, exps) for z in (a, b))):
                self.law("log product", a, b)
        for first, second in combinations(powers, 2):
            (a, b), p, q = map(self.argument, (first, second)), self.head(first)[1], self.head(second)[1]
            if a == b:
                self.law("pow sum", a, p, q)
            elif p == q and any(self.argument(atom) == multiply(a, b) for atom in powers):
                self.law("pow product", a, b, p)
        self.add_plain()

    def add_tangents(self) -> None:
        listed = self._named("exp", "log")[:_FEW]
        others = [(atom, self.atoms.constant(self.base(atom))) for atom in listed]
        for atom, other in [
            *others,
            *((first, self.argument(second)) for first, second in self.pairs(listed)),
        ]:
            self.add_tangent(atom, other)
        for pair in self.pairs(
            [atom for atom in self._named(*_MIRRORS)[:_FEW] if not self.is_constant(atom)]
        ):
            for first, second in (pair, pair[::-1]):
                self.taylor(first, 2, centre=self.argument(second))

    def add_tangent(self, atom: int, other: Poly) -> None:
        name, z = self.head(atom)[0], self.argument(atom)
        for a, b in ((z, other), (other, z)) if name in ("exp", "log") else ():
            self.law(f"{name} tangent", a, b)

    def add_landmarks(self) -> None:
        """If pi is at hand: the signs of sin and cos, and how they lie beside their zeros and peaks."""
        for atom in self._named(*_WAVES)[:2] if (pi := self._pi) else ():
            z, is_cos = self.argument(atom), self.head(atom)[0] == "cos"
            for turns in (-2, -1, 1, 2, 4):
                self._add_right_angles(centre := combine([(self.atoms.number(turns, 2), pi)]))
                self._add_order(atom, centre)
            if is_cos:
                self.law("right angle", z)
            self.law("sin sign", combine([(1, z), (self.atoms.number(is_cos, 2), pi)]))

    def add_mirrors(self) -> None:
        """f(-z) beside f(z). That exp(-z) grows is how exp(z) is seen to fall."""
        for atom in self._named("tanh")[:_FEW]:
            self.law("tanh by exp", self.argument(atom))
        self.own = smooth_atoms(self.atoms, [*self.given, *self.found])
        for atom in self._named("exp", *_MIRRORS)[:_FEW]:
            name, z = self.head(atom)[0], self.argument(atom)
            self.law(*(("exp sum", z, negative(z)) if name == "exp" else (_MIRRORS[name], z)))
            if name == "exp":
                self.add_taylor(max(self.atoms.smooth("exp", negative(z)))[0], 1)

    def add_taylor(self, atom: int, extra: int = 0) -> None:
        """On each side of the base, and about the argument's constant: to the claim's degree in it, and one more."""
        z, base = self.argument(atom), self.base(atom)
        inside = atoms_of([z])
        own = max(map(len, z), default=1) or 1
        most = max((sum(a in inside for a in m) for poly in polys_of(self.given) for m in poly), default=0)
        least = max(most // own + extra, 2 if curved_atoms(polys_of(self.given)) else 1)
        for order in range(least, least + 2) if least < _MOST_ORDER and len(z) <= _FEW // 2 else ():
            for ends in ((None, base), (base, None)):
                self.taylor(atom, order, ends)
            if z.get((), base) != base and len(z) > 1:
                self.taylor(atom, order, centre={(): z[()]})


def _peeled(arguments: Sequence[Poly]) -> Iterator[tuple[Poly, Poly]]:
    """Pairs (a, b) that lead from each argument down to 0, where b is one of a few shared monomials."""
    units: dict[Any, Any] = {}
    for z in arguments if len({key(z) for z in arguments}) > 1 else ():
        for monomial, c in z.items():
            a, b = to_fraction(c), units.get(monomial, Fraction(0))
            units[monomial] = Fraction(
                math.gcd(a.numerator, b.numerator), math.lcm(a.denominator, b.denominator)
            )
    for z in arguments if units else ():
        counts = {monomial: int(to_fraction(c) / units[monomial]) for monomial, c in sorted(z.items())}
        for monomial, count in counts.items() if sum(map(abs, counts.values())) <= _MOST_PEELED else ():
            unit = {monomial: z[monomial] / count}
            for _ in range(abs(count)):
                before, z = z, (subtract(z, unit) if count > 0 else combine([(1, z), (1, unit)]))
                yield (z if count > 0 else before), unit
