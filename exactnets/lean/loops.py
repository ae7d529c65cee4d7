"""Loops, trees and quantifiers, unrolled and named as the checker does it, and one step of each definition."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from exactnets.checker.logic import Origin, Poly, key
from exactnets.lean.algebra import Number
from exactnets.lean.atoms import Arithmetic, Count
from exactnets.lean.logic import Claim, Fact, Form, comparison, join
from exactnets.lean.table import (
    EVALUATED,
    NAT,
    PROP,
    Equation,
    K,
    Part,
    arrow,
    bound,
    congruence,
    entry,
    for_all,
    function,
    named,
    projection,
    tuple_equation,
    tuple_of,
    tuple_sort,
    variable,
)

_nesting = ContextVar("nesting", default=0)
"""How many functions are being written, each inside the last."""


class Opaque(NamedTuple):
    """A value of which only the term is needed."""

    term: Part
    is_real: bool = True


@dataclass(eq=False)
class Function:
    """Its last argument, if it is an index, may also be given as a real."""

    sorts: Sequence[Part]
    body: Callable[[Sequence[Any]], Part]
    call: Callable[[Sequence[Any], int], Any]
    """Takes the arguments, and the number of enclosing functions that are being run on placeholders."""

    @cached_property
    def term(self) -> Part:
        return self._closed(self.sorts, lambda own: own)

    @cached_property
    def as_step(self) -> Part:
        """With its state as one tuple."""
        size = len(self.sorts) - 1
        sorts = tuple_sort(size), self.sorts[-1]
        return self._closed(sorts, lambda own: [*(entry(own[0], k, size) for k in range(size)), own[1]])

    def _closed(self, sorts: Sequence[Part], arguments: Callable[[list[Part]], list[Part]]) -> Part:
        token = _nesting.set(level := _nesting.get() + 1)
        try:
            own = [bound(sort, "argument", level, k) for k, sort in enumerate(sorts)]
            given = zip(arguments(own), self.sorts, strict=True)
            return function(own, self.body([Opaque(x, sort is K) for x, sort in given]))
        finally:
            _nesting.reset(token)

    @cached_property
    def on_reals(self) -> Function:
        return Function([K] * len(self.sorts), self.body, self.call)

    @cached_property
    def through_reals(self) -> Function:
        """A function of an index again, which it reads only as a real."""

        def body(given: Sequence[Any]) -> Part:
            return self.body([*given[:-1], Opaque(named("cast")(given[-1].term))])

        return Function(
            [*self.sorts[:-1], NAT],
            body,
            lambda given, depth: self.call([*given[:-1], given[-1].cast], depth),
        )


class Loops(Arithmetic):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._indices: dict[int, Count] = {}
        self._conditions: dict[Hashable, Form] = {}

    def _placeholders(self, count: int, depth: int) -> list[Number]:
        atoms = [self.atoms.named(("placeholder", depth, k), "placeholder")[0] for k in range(count)]
        for atom in atoms:
            self.register(atom, variable(K), is_open=True)
        return [self.of(atom) for atom in atoms]

    def _index(self, depth: int) -> Count:
        if depth not in self._indices:
            self._indices[depth] = self.length(
                self.atoms.named(("index", depth), "index")[0], variable(NAT), is_open=True
            )
        return self._indices[depth]

    def _unrolled(self, count: Count) -> tuple[Count | None, Count, int]:
        """The unknown items if there are any, the count of those, and how many follow."""
        unknown, known = {m: c for m, c in count.count.items() if m}, int(count.count.get((), 0))
        if unknown and (known < 0 or not self.atoms.is_natural(unknown)):
            unknown, known = count.count, 0
        first = self.nat(self.of(unknown)) if unknown else self.literal(0)
        return first if unknown else None, first, max(known, 0) + count.listed

    def _name(self, kind: str, head: Hashable, arguments: Sequence[Poly], size: int = 1) -> list[Poly]:
        return self.atoms.applied(kind, size, Origin(head, arguments))

    def loop(self, count: Count, start: Sequence[Number], step: Function, depth: int) -> list[Number]:
        size, sort, (unknown, first, known) = len(start), tuple_sort(len(start)), self._unrolled(count)
        rest = tuple_of([number.term for number in start]), step.as_step

        def entries(whole: Equation, numbers: Sequence[Number]) -> list[Number]:
            picks = (congruence(projection(k, size), K, whole) for k in range(size))
            own = [whole] if size == 1 else picks
            return [
                self.tidy(number.after(equation).as_term(entry(whole.left, k, size)))
                for k, (number, equation) in enumerate(zip(numbers, own, strict=True))
            ]

        def after(steps: Part) -> Part:
            return named("loop")(sort, steps, *rest)

        if unknown:
            state = entries(*self._unknown_loop(unknown, start, step, depth))
        else:
            state = entries(
                Equation(sort, after(first.term), rest[0], named("loop_none")(sort, *rest)), start
            )
        for done in range(known):
            index, law = (
                self.plus(first, done),
                named("loop_next")(sort, first.term, done, done + 1, *rest, EVALUATED),
            )
            results = step.call([*state, index], depth)
            whole = after(named("Nat.add")(first.term, done + 1))
            state = entries(
                Equation(sort, whole, tuple_of([number.term for number in results]), law), results
            )
        same = self.same_count(count, self.plus(first, known) if known else first)
        others = Equation.same(sort, rest[0]), Equation.same(arrow(sort, NAT, sort), rest[1])
        return entries(congruence(named("loop")(sort), sort, same, *others), state)

    def _unknown_loop(self, count: Count, start: Sequence[Number], step: Function, depth: int) -> Any:
        size, sort, index = len(start), tuple_sort(len(start)), self._index(depth)
        given, start = self._placeholders(size, depth), [self.normal(number) for number in start]
        generic = [self.normal(number) for number in step.call([*given, index], depth + 1)]
        generals, state, j = [*(n.term for n in given), index.term], bound(sort, "state"), bound(NAT, "step")

        def on_state(body: Part) -> Part:
            own = function(generals, body)
            return (
                own
                if size == 1
                else function([state, j], own(*(entry(state, k, size) for k in range(size)), j))
            )

        results = tuple_equation([number.equation for number in generic])
        plain = on_state(results.right)
        law = named("ext2")(sort, NAT, sort, step.as_step, plain, on_state(results.evidence))
        equations = (
            tuple_equation([n.equation for n in start]),
            Equation(arrow(sort, NAT, sort), step.as_step, plain, law),
        )
        whole = congruence(named("loop")(sort), sort, Equation.same(NAT, count.term), *equations)
        arguments = [count.count, *(number.poly for number in start)]
        atoms = self._name(
            "fold", ("fold", depth, tuple(key(number.poly) for number in generic)), arguments, size
        )

        def kept(test: Part, prove: Any, position: int) -> Part:
            """What holds of each entry of the start, and after each step if before it."""
            own = [variable(test(number.term)) for number in given]
            assumed = {max(number.poly)[0]: proof for number, proof in zip(given, own, strict=True)}
            claims = [test(entry(state, k, size)) for k in range(size)]
            before = variable(conjunction(claims))
            after = both([test(n.tree.term) for n in generic], [prove(n.poly, assumed) for n in generic])
            entered = function([*generals, *own], after)(
                *(entry(state, k, size) for k in range(size)), j, *each(claims, before)
            )
            initially = both([test(n.tree.term) for n in start], [prove(n.poly) for n in start])
            run = count.term, equations[0].right, plain
            proof = named("loop_keeps")(
                sort,
                function([state], conjunction(claims)),
                *run,
                initially,
                function([state, j, before], entered),
            )
            return each([test(entry(whole.right, k, size)) for k in range(size)], proof)[position]

        free = [bound(K, "argument of an atom", k) for k in range(len(arguments))]
        general = named("loop")(sort, named("nat")(free[0]), tuple_of(free[1:]), plain)
        for k, atom in enumerate(atoms):
            self.register(
                atom,
                entry(whole.right, k, size),
                is_open=depth > 0,
                whole=lambda k=k: kept(named("Whole"), self.whole, k),
                natural=lambda k=k: kept(named("holds")(named("Word.ge")), self.nonnegative, k),
                function=function(free, entry(general, k, size)),
                more={"step": step},
            )
        return whole, [self.of(atom) for atom in atoms]

    def power(self, base: Number, count: Count, depth: int) -> Number:
        step = Function(
            [K, NAT],
            lambda x: named("mul")(x[0].term, base.term),
            lambda x, _: [self.apply("mul", x[0], base)],
        )
        (value,) = self.loop(count, [self.constant(1)], step, depth)
        return value.after(
            Equation(
                K, named("pow")(base.term, count.term), value.term, named("pow_loop")(base.term, count.term)
            )
        )

    def tree(self, count: Count, pair: Function, item: Function, depth: int) -> Number:
        def after(same: Equation) -> Equation:
            return congruence(
                named("tree"),
                K,
                same,
                Equation.same(arrow(K, K, K), pair.term),
                Equation.same(arrow(NAT, K), item.term),
            )

        if not any(count.count):
            size = int(count.cast.poly.get((), 0))
            return self._listed_tree(size, pair, item, depth).after(
                after(self.same_count(count, self.literal(size)))
            )
        own, given, index = self.nat(self.of(count.count)), self._placeholders(2, depth), self._index(depth)
        joined, read = self.normal(pair.call(given, depth + 1)), self.normal(item.call([index], depth + 1))
        generals = [number.term for number in given]
        plain = function(generals, joined.tree.term), function([index.term], read.tree.term)
        laws = (
            named("ext2")(K, K, K, pair.term, plain[0], function(generals, joined.equation.evidence)),
            named("ext")(NAT, K, item.term, plain[1], function([index.term], read.equation.evidence)),
        )
        equations = map(Equation, (arrow(K, K, K), arrow(NAT, K)), (pair.term, item.term), plain, laws)
        whole = congruence(named("tree"), K, self.same_count(count, own), *equations)
        (atom,), free = (
            self._name("tree", ("tree", depth, (key(joined.poly), key(read.poly))), [count.count]),
            variable(K),
        )
        general = function([free], named("tree")(named("nat")(free), *plain))
        self.register(
            atom, whole.right, is_open=depth > 0, function=general, more={"pair": pair, "item": item}
        )
        return self.of(atom).after(whole)

    def _listed_tree(self, size: int, pair: Function, item: Function, depth: int) -> Number:
        half, own = size // 2, (pair.term, item.term)
        if size < 2:
            value = item.call([self.literal(0)], depth) if size else self.of({})
            law = named("tree_one" if size else "tree_none")(*own)
        else:
            later = Function(
                [NAT],
                lambda x: item.body([Opaque(named("Nat.add")(x[0].term, half), is_real=False)]),
                lambda x, depth: item.call([self.plus(x[0], half)], depth),
            )
            halves = (
                self._listed_tree(half, pair, item, depth),
                self._listed_tree(size - half, pair, later, depth),
            )
            value, law = (
                pair.call(halves, depth),
                named("tree_more")(size, half, size - half, *own, EVALUATED),
            )
        return self.tidy(value.after(Equation(K, named("tree")(size, *own), value.term, law)))

    def every(self, count: Count, holds: Function, depth: int) -> Claim:
        unknown, first, known = self._unrolled(count)

        def until(same: Equation, condition: Equation | None = None) -> Equation:
            return congruence(
                named("Every"), PROP, same, condition or Equation.same(arrow(NAT, PROP), holds.term)
            )

        if unknown:
            index = self._index(depth)
            generic = holds.call([index], depth + 1)
            head = "every", depth, generic.form.key
            generic = generic.in_order_of(self._conditions.setdefault(head, generic.form))
            plain, free = function([index.term], generic.form.term), variable(K)
            law = named("ext")(
                NAT, PROP, holds.term, plain, function([index.term], generic.equation.evidence)
            )
            whole = until(Equation.same(NAT, first.term), Equation(arrow(NAT, PROP), holds.term, plain, law))
            general = function([free], named("flag")(named("Every")(named("nat")(free), plain)))
            claim = self._flag(self._name("every", head, [first.count])[0], whole, holds, depth, general)
        else:
            claim = join("and", [])
            claim = claim.after(
                Equation(PROP, named("Every")(0, holds.term), claim.term, named("every_none")(holds.term))
            )
        for done in range(known):
            claim = join("and", [claim, holds.call([self.plus(first, done)], depth)])
            whole_term = named("Every")(named("Nat.add")(first.term, done + 1), holds.term)
            claim = claim.after(
                Equation(
                    PROP,
                    whole_term,
                    claim.term,
                    named("every_next")(first.term, done, done + 1, holds.term, EVALUATED),
                )
            )
        return claim.after(until(self.same_count(count, self.plus(first, known) if known else first)))

    def for_all(self, holds: Function, depth: int) -> Claim:
        given = self._placeholders(len(holds.sorts), depth)
        generic, generals = holds.call(given, depth + 1), [number.term for number in given]
        head = "forall", depth, len(given), generic.form.key
        equation = generic.in_order_of(self._conditions.setdefault(head, generic.form)).equation
        sides = [for_all(generals, side) for side in (equation.left, equation.right)]
        ways = [
            function([known := variable(side), *generals], way.forward(known(*generals)))
            for side, way in zip(sides, (equation, equation.flipped()), strict=True)
        ]
        whole = Equation(PROP, sides[0], sides[1], named("both_ways")(*sides, *ways))
        return self._flag(self._name("forall", head, [])[0], whole, holds, depth, named("flag")(sides[1]))

    def _flag(self, atom: Poly, whole: Equation, holds: Function, depth: int, general: Part) -> Claim:
        self.register(
            atom, named("flag")(whole.right), is_open=depth > 0, function=general, more={"holds": holds}
        )
        claim = self.sign(">", self.of(atom))
        return claim.after(
            whole.then(Equation(PROP, whole.right, claim.term, named("flag_holds")(whole.right)))
        )

    def _quantified(self, flag: int, values: Sequence[Number]) -> tuple[Claim, Claim, list[Part]]:
        """The quantifier, its instance, and for an `every` its count and its condition."""
        holds = self.known[flag].more["holds"]
        if self.atoms.kinds[flag] == "forall":
            return self.for_all(holds, 0), holds.call(values, 0), []
        count, (index,) = self.of(self.atoms.origins[flag].arguments[0]), values
        outside = self.sign(">", self.apply("neg", index)), self.sign(">=", self.apply("sub", index, count))
        instance = join("or", [*outside, holds.call(values, 0)])
        return (
            self.every(self.nat(count), holds.through_reals, 0),
            instance,
            [count.term, holds.on_reals.term, self.whole(count.poly)],
        )

    def instance(self, flag: int, values: Sequence[Number]) -> Fact:
        (whole, instance, own), terms = self._quantified(flag, values), [value.term for value in values]
        if own:
            proof = named("every_at")(own[0], terms[0], *own[1:], self.is_whole(values[0]))
        else:
            proof = function([known := variable(whole.term)], known(*terms))
        return self.implication([whole, instance]).proved_by(proof)

    def witnesses(self, flag: int) -> list[Number]:
        holds = self.known[flag].more["holds"]
        atoms = self.atoms.applied(
            "witness", len(holds.sorts), Origin(operands=[flag], head=("witness", flag))
        )
        if self.atoms.kinds[flag] == "every":
            count = self.of(self.atoms.origins[flag].arguments[0])
            self.length(atoms[0], named("failing")(count.term, holds.on_reals.term))
            return [self.of(atoms[0])]
        for position, atom in enumerate(atoms):
            later = [variable(K) for _ in atoms[position:]]
            arguments = [*(self.of(own) for own in atoms[:position]), *map(Opaque, later)]
            condition = function(later[:1], for_all(later[1:], holds.body(arguments)))
            self.register(atom, named("witnessK")(condition), more={"condition": condition})
        return [self.of(atom) for atom in atoms]

    def expansion(self, atom: int) -> Fact:
        """The fact of the rule `expand`."""
        if self.atoms.kinds[atom] in ("fold", "tree"):
            count = self.of(self.atoms.origins[atom].arguments[0])
            return (self._loop_cases if self.atoms.kinds[atom] == "fold" else self._tree_cases)(atom, count)
        whole, instance, own = self._quantified(atom, found := self.witnesses(atom))
        proof = known = variable(instance.term)
        for witness in [] if own else found[::-1]:
            proof = named("forall_fails")(self.known[max(witness.poly)[0]].more["condition"], proof)
        follows = named("every_fails")(*own) if own else function([known], proof)
        return join("or", [whole, self.negation(instance)]).proved_by(
            named("or_not")(whole.term, instance.term, follows)
        )

    def _loop_cases(self, atom: int, count: Number) -> Fact:
        start, step = (
            [self.of(z) for z in self.atoms.origins[atom].arguments[1:]],
            self.known[atom].more["step"],
        )
        size, sort, last = len(start), tuple_sort(len(start)), self.apply("sub", count, self.constant(1))
        state, before = (self.loop(self.nat(own), start, step.through_reals, 0) for own in (count, last))
        cases = [(self.apply("neg", count), start), (last, step.call([*before, last], 0))]
        claims = [
            join("and", [self.sign(">=", sign), self.all_equal(values, state)]) for sign, values in cases
        ]
        a, b = variable(sort), variable(sort)
        pairs = [
            [comparison("==", entry(a, k, size), entry(other, k, size)) for k in range(size)]
            for other in (b, a)
        ]
        same = function(
            [a], both(pairs[1], [Equation.same(K, entry(a, k, size)).evidence for k in range(size)])
        )
        own = (
            count.term,
            self.whole(count.poly),
            tuple_of([number.term for number in start]),
            step.on_reals.as_step,
        )
        return join("or", claims).proved_by(
            named("loop_cases")(sort, function([a, b], conjunction(pairs[0])), same, *own)
        )

    def _tree_cases(self, atom: int, count: Number) -> Fact:
        pair, item = self.known[atom].more["pair"], self.known[atom].more["item"]
        half, zero = self.floor(self.apply("div", count, divisor=2)), self.of({})
        later = Function(
            [K],
            lambda x: item.body([Opaque(named("add")(x[0].term, half.term))]),
            lambda x, depth: item.call([self.apply("add", x[0], half)], depth),
        )
        parts = (count, item), (half, item), (self.apply("sub", count, half), later)
        top, *halves = (self.tree(self.nat(size), pair, own.through_reals, 0) for size, own in parts)
        cases = [
            (">=", self.apply("neg", count), zero),
            ("==", self.apply("sub", count, self.constant(1)), item.call([zero], 0)),
            (">=", self.apply("sub", count, self.constant(2)), pair.call(halves, 0)),
        ]
        claims = [
            join("and", [self.sign(sign, own), self.compare("==", value, top)]) for sign, own, value in cases
        ]
        return join("or", claims).proved_by(
            named("tree_cases")(count.term, self.whole(count.poly), pair.term, item.on_reals.term)
        )

    def all_equal(self, left: Sequence[Number], right: Sequence[Number]) -> Claim:
        return join("and", [self.compare("==", a, b) for a, b in zip(left, right, strict=True)])


def conjunction(claims: Sequence[Part]) -> Part:
    return (
        named("And")(claims[0], conjunction(claims[1:]))
        if claims[1:]
        else claims[0]
        if claims
        else named("True")
    )


def both(claims: Sequence[Part], proofs: Sequence[Part]) -> Part:
    """A proof of their conjunction."""
    if len(claims) < 2:
        return proofs[0] if proofs else named("True.intro")
    return named("And.intro")(claims[0], conjunction(claims[1:]), proofs[0], both(claims[1:], proofs[1:]))


def each(claims: Sequence[Part], proof: Part) -> list[Part]:
    """From a proof of their conjunction, one of each."""
    if len(claims) < 2:
        return [proof] * len(claims)
    own = claims[0], conjunction(claims[1:]), proof
    return [named("And.left")(*own), *each(claims[1:], named("And.right")(*own))]
