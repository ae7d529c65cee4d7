"""ReLUs, reciprocals, floors, counts and items: what the checker makes of each, with the proof that it may."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactnets.checker.logic import Poly, combine, is_constant
from exactnets.lean.algebra import Number
from exactnets.lean.logic import Fact, Logic, join
from exactnets.lean.table import EVALUATED, NAT, PROP, Equation, K, Part, congruence, named, numeral, variable


@dataclass(frozen=True, eq=False)
class Count:
    """A natural number: the length of a run with this count, and so many listed items after it."""

    term: Part
    cast: Number
    count: Poly
    listed: int = 0
    is_real = False


class Arithmetic(Logic):
    @cached_property
    def archimedean(self) -> Part:
        """Once this is asked for, the theorem assumes it."""
        return variable(named("Archimedean"))

    def applied(self, value: Poly, function: Part, arguments: Sequence[Number], **facts: Any) -> Number:
        """An atom that is this function of the arguments' normal forms."""
        equation = congruence(function, K, *(self.normal(number).equation for number in arguments))
        self.register(
            value, equation.right, [number.poly for number in arguments], function=function, **facts
        )
        return self.of(value).after(equation)

    def _kink(self, atom: int) -> tuple[Number, Number]:
        """A ReLU or a reciprocal, and its argument."""
        z, kind = self.of(self.atoms.arguments[atom]), self.atoms.kinds[atom]
        facts: Any = {
            "whole": lambda: named("whole_relu")(z.term, self.whole(z.poly)),
            "natural": lambda: named("relu_ge")(z.term),
        }
        self.register(
            value := self.atoms.poly(atom),
            named("relu" if kind == "relu" else "inv")(z.term),
            [z.poly],
            **facts,
        )
        return self.of(value), z

    def relu(self, z: Number) -> Number:
        value, left = self.atoms.relu(z.poly), named("relu")(z.term)
        if not value:
            law = named("relu_of_le")(z.term, self._evidently_nonnegative(self.apply("neg", z)))
            return self.of({}).after(Equation(K, left, named("num")(0), law))
        if value == z.poly:
            return z.after(
                Equation(K, left, z.term, named("relu_of_ge")(z.term, self._evidently_nonnegative(z)))
            )
        atom = max(max(monomial, default=-1) for monomial in value)
        own, y = self._kink(atom)
        ratio = _ratio(z.poly, y.poly)
        if ratio == 1:
            return own.after(congruence(named("relu"), K, self.normal(z).equation))
        size = self.constant(abs(ratio))
        scaled = self.apply("mul", size, y if ratio > 0 else self.apply("neg", y))
        result = self.apply("mul", size, own if ratio > 0 else self.apply("sub", own, y))
        law = named("relu_scaled" if ratio > 0 else "relu_flipped")(
            size.term, y.term, self.sign_of_constant(">", size)
        )
        inner = congruence(named("relu"), K, self.equal(z, scaled))
        return result.after(inner.then(Equation(K, inner.right, result.term, law)))

    def _evidently_nonnegative(self, z: Number) -> Part:
        """A constant, or a multiple of the ReLU of some y or of -y."""
        if len(z.poly) <= 1:
            return self.from_normal(">=", z, self.nonnegative(z.poly))
        own, y = self._kink(max(max(monomial, default=-1) for monomial in z.poly))
        size, above = self.constant(z.poly[max(own.poly)]), self.apply("sub", own, y)
        proof = self.product(self.sign_of_constant(">=", size), size, named("relu_above")(y.term), above)
        return self.from_normal(
            ">=", z, self.sign(">=", self.apply("mul", size, above)).proved_by(proof).proof
        )

    def product(self, first: Part, a: Number, second: Part, b: Number) -> Part:
        return named("holds_mul")(named("Word.ge"), named("Word.ge"), a.term, b.term, first, second)

    def reciprocal(self, z: Number) -> Number:
        value, left = self.atoms.reciprocal(z.poly), named("inv")(z.term)
        if not value:
            law = named("inv_of_le")(z.term, self.sign_of_constant(">=", self.apply("neg", z)))
            return self.of({}).after(Equation(K, left, named("num")(0), law))
        ((monomial, weight),) = value.items()
        inverse, size, one = self.constant(weight), self.constant(1 / weight), self.constant(1)
        if not monomial:
            product = self.equal(self.apply("mul", z, inverse), one).evidence
            law = named("inv_of_gt")(z.term, inverse.term, self.sign_of_constant(">", z), product)
            return inverse.after(Equation(K, left, inverse.term, law))
        own, y = self._kink(monomial[0])
        product = self.equal(self.apply("mul", size, inverse), one).evidence
        law = named("inv_scaled")(size.term, inverse.term, y.term, self.sign_of_constant(">", size), product)
        inner, result = (
            congruence(named("inv"), K, self.equal(z, self.apply("mul", size, y))),
            self.apply("mul", inverse, own),
        )
        return result.after(inner.then(Equation(K, inner.right, result.term, law)))

    def is_whole(self, number: Number) -> Part:
        same = congruence(named("Whole"), PROP, self.normal(number).equation)
        return same.flipped().forward(self.whole(number.poly))

    def floor(self, z: Number) -> Number:
        value, left = self.atoms.floor(z.poly), named("flo")(z.term)
        if self.atoms.is_integer(z.poly):
            return z.after(Equation(K, left, z.term, named("floor_whole")(z.term, self.is_whole(z))))
        if is_constant(z.poly):
            rest = self.apply("sub", z, whole := self.of(value))
            signs = (
                self.sign_of_constant(">=", rest),
                self.sign_of_constant(">", self.apply("sub", self.constant(1), rest)),
            )
            return whole.after(
                Equation(
                    K, left, whole.term, named("floor_eq")(z.term, whole.term, self.whole(value), *signs)
                )
            )
        own = self.of(z.poly).term
        return self.applied(
            value,
            named("flo"),
            [z],
            whole=lambda: named("whole_icast")(named("floor")(own)),
            natural=lambda: named("floor_ge")(own, self.nonnegative(z.poly)),
        )

    def length(self, atom: Poly, term: Part, *, is_open: bool = False) -> Count:
        """A natural number that is an atom."""
        facts: Any = {"whole": lambda: named("whole_cast")(term), "natural": lambda: named("cast_ge")(term)}
        self.register(atom, cast := named("cast")(term), is_open=is_open, more={"length": term}, **facts)
        return Count(term, self.of(atom).as_term(cast), atom)

    def literal(self, value: int) -> Count:
        number, term = self.constant(value), numeral(value)
        return Count(
            term,
            number.after(Equation(K, named("cast")(term), number.term, named("cast_num")(term))),
            number.poly,
        )

    def plus(self, count: Count, more: int, *, are_listed: bool = False) -> Count:
        term, total = named("Nat.add")(count.term, more), self.apply("add", count.cast, self.constant(more))
        cast = total.after(Equation(K, named("cast")(term), total.term, named("cast_add")(count.term, more)))
        if are_listed:
            return Count(term, cast, count.count, count.listed + more)
        return Count(term, cast, total.poly)

    def nat(self, number: Number) -> Count:
        floor, term = self.floor(number), named("nat")(number.term)
        if self.atoms.is_natural(floor.poly):
            law = named("relu_of_ge")(floor.term, self.from_normal(">=", floor, self.nonnegative(floor.poly)))
            cast = floor.after(Equation(K, named("relu")(floor.term), floor.term, law))
        else:
            cast = self.relu(floor)
        return Count(
            term,
            cast.after(Equation(K, named("cast")(term), cast.term, named("cast_nat")(number.term))),
            floor.poly,
        )

    def same_count(self, left: Count, right: Count) -> Equation:
        proof = named("cast_inj")(left.term, right.term, self.equal(left.cast, right.cast).evidence)
        return Equation(NAT, left.term, right.term, proof)

    def meaning(self, atom: int) -> list[Fact]:
        """The facts of the rule `unfold`."""
        value, known, kind = self.of(self.atoms.poly(atom)), self.known[atom], self.atoms.kinds[atom]
        sign, one = self.sign, self.constant(1)
        if kind == "relu":
            z = self.of(self.atoms.arguments[atom])
            excess = self.apply("sub", value, z)
            claims = (
                sign(">=", value),
                sign(">=", excess),
                join("or", [sign("==", excess), sign("==", value)]),
            )
            laws = zip(claims, ("relu_ge", "relu_above", "relu_cases"), strict=True)
            return [claim.proved_by(named(law)(z.term)) for claim, law in laws]
        if kind == "reciprocal":
            z = self.of(self.atoms.arguments[atom])
            proper = [
                sign(">", z),
                sign(">", value),
                sign("==", self.apply("sub", self.apply("mul", value, z), one)),
            ]
            other = [sign(">=", self.apply("neg", z)), sign("==", value)]
            return [
                join("or", [join("and", proper), join("and", other)]).proved_by(named("inv_cases")(z.term))
            ]
        if kind == "length":
            claim = join("or", [sign("==", value), sign(">=", self.apply("sub", value, one))])
            return [claim.proved_by(named("length_cases")(known.more["length"]))]
        if kind == "floor":
            z = self.of(self.atoms.origins[atom].arguments[0])
            excess = self.apply("sub", z, value)
            claim = join("and", [sign(">=", excess), sign(">", self.apply("sub", one, excess))])
            return [claim.proved_by(named("floor_bounds")(z.term, self._has_floor(z)))]
        return (
            [sign(">=", value).proved_by(self.nonnegative(value.poly))] if atom in self.atoms.naturals else []
        )

    def _has_floor(self, z: Number) -> Part:
        """A fraction of a whole number has one in any field."""
        divisor = z.tree.denominator
        if not self.atoms.is_integer(whole := combine([(divisor, z.poly)])):
            return self.archimedean(z.term)
        fraction = self.apply("div", self.of(whole), divisor=divisor)
        proof = named("has_floor")(self.of(whole).term, divisor, EVALUATED, self.whole(whole))
        return congruence(named("HasFloor"), PROP, self.equal(fraction, z)).forward(proof)


def _ratio(a: Poly, b: Poly) -> Any:
    return a[first := next(iter(a))] / b[first]
