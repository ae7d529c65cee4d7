"""A statement's terms at given values: each as a term of Lean's kernel, and with the proof of its normal form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from exactnets.checker.logic import is_constant
from exactnets.lean import table
from exactnets.lean.algebra import Number
from exactnets.lean.atoms import Count
from exactnets.lean.logic import comparison, join
from exactnets.lean.loops import Function, Loops
from exactnets.lean.statement import NotExported, Term, natural
from exactnets.lean.table import (
    INT,
    NAT,
    Equation,
    K,
    Part,
    arrow,
    congruence,
    entry,
    named,
    numeral,
    tuple_of,
)

_HEADS = {
    "icast": "icast",
    "relu": "relu",
    "inv": "inv",
    "floor": "flo",
    "mul": "mul",
    "pow": "pow",
    "tree": "tree",
}


class Integer(NamedTuple):
    term: Part
    cast: Number


@dataclass(eq=False)
class Frame:
    """One run of a function. What it captured belongs to the frames around it."""

    scope: Term | None
    outer: Frame | None
    depth: int
    values: dict[Term, Any]
    terms: dict[Term, Part] = field(default_factory=dict)

    def of(self, term: Term) -> Frame:
        frame = self
        while frame.scope is not term.scope and frame.outer:
            frame = frame.outer
        return frame


def sort_of(name: str) -> Part:
    return {"Nat": NAT, "Int": INT}.get(name) or arrow(*[K] * name.count("K"))


def run_of(function: Term, values: Sequence[Any], outer: Frame | None = None, depth: int = 0) -> Frame:
    return Frame(function, outer, depth, dict(zip(function.params, values, strict=True)))


class Evaluation(Loops):
    def __init__(self, atoms: Any, names: Mapping[Term, str]) -> None:
        """`names` has Lean's for the definitions."""
        super().__init__(atoms)
        self.names = names

    def term(self, term: Term, frame: Frame) -> Part:
        frame = frame.of(term)
        if term not in frame.terms:
            frame.terms[term] = self._term(term, frame)
        return frame.terms[term]

    def _term(self, term: Term, frame: Frame) -> Part:
        op, args, data = term.op, term.args, term.data
        if op in ("var", "fun", "witness", "refused"):
            return self.value(term, frame).term  # type: ignore[no-any-return]
        if op == "cast" and self._is_real(args[0], frame):
            return self.term(args[0], frame)
        if op == "count" and (plain := natural(args[0])) and not self._is_real(plain[0], frame):
            return (
                named("Nat.add")(self.term(plain[0], frame), plain[1])
                if plain[1]
                else self.term(plain[0], frame)
            )
        if op == "loop":
            own = self.term(args[0], frame), self.term(args[1], frame), self.value(args[2], frame).as_step
            return named("loop")(table.tuple_sort(term.sort.count("K")), *own)
        if op == "forall":
            return Part("p", *self.value(args[0], frame).term.parts)
        parts = [self.term(part, frame) for part in args]
        match op:
            case "literal":
                return numeral(data)
            case "num" | "div":
                return named(op)(*parts, data)
            case "sum":
                first, signs = (
                    parts[0] if data[0] == "+" else named("neg")(parts[0]),
                    zip(data[1:], parts[1:], strict=True),
                )
                return reduce(
                    lambda total, own: named("add" if own[0] == "+" else "sub")(total, own[1]), signs, first
                )
            case "more":
                return named("Nat.add")(*parts, data)
            case "app":
                return parts[0](*parts[1:])
            case "call":
                return named(self.names[data])(*parts)
            case "listed":
                return named("listed")(_list(parts[:-1]), parts[-1])
            case "tuple":
                return tuple_of(parts)
            case "part":
                return entry(parts[0], *data)
            case "<=" | "<" | "==":
                return comparison(op, *parts)
            case "and" | "or":
                return (
                    reduce(lambda rest, own: named(op.title())(own, rest), parts[::-1])
                    if parts
                    else named(str(op == "and"))
                )
            case "implies":
                return arrow(*parts)
        return named({"cast": "cast", "count": "nat", "not": "Not", "every": "Every"}.get(op) or _HEADS[op])(
            *parts
        )

    def _is_real(self, term: Term, frame: Frame) -> bool:
        """Whether it is an index that was given as a real."""
        return term.op == "var" and bool(self.value(term, frame).is_real)

    def value(self, term: Term, frame: Frame) -> Any:
        frame = frame.of(term)
        if term not in frame.values:
            value = self._value(term, frame)
            frame.values[term] = self.tidy(value) if isinstance(value, Number) else value
        return frame.values[term]

    def _function(self, function: Term, frame: Frame | None) -> Function:
        (body,), is_step = (
            function.args,
            len(function.params) > 1 and function.params[-1].sort == "Nat" and bool(frame),
        )

        def call(values: Sequence[Any], depth: int) -> Any:
            result = self.value(body, run_of(function, values, frame, depth))
            return [result] if is_step and body.op != "tuple" else result

        sorts = [sort_of(param.sort) for param in function.params]
        return Function(sorts, lambda values: self.term(body, run_of(function, values, frame)), call)

    def _value(self, term: Term, frame: Frame) -> Any:
        op, data, depth = term.op, term.data, frame.depth
        if op == "refused":
            raise NotExported(f"a proof that reads {data} cannot be exported")
        if op == "fun":
            return self._function(term, frame)
        if op == "listed":
            return self._listed(term.args[:-1], self.value(term.args[-1], frame), frame)
        args = [self.value(part, frame) for part in term.args]
        match op:
            case "literal":
                return self.literal(data)
            case "num":
                return self.constant(data)
            case "mul" | "div":
                return self.apply(op, *args, divisor=data or 0)
            case "sum":
                return self.total(data, args)
            case "relu" | "floor" | "inv":
                return {"relu": self.relu, "floor": self.floor, "inv": self.reciprocal}[op](args[0])
            case "cast" | "icast":
                return args[0] if isinstance(args[0], Number) else args[0].cast
            case "count":
                return self._count(term, args[0], frame)
            case "more":
                return self.plus(args[0], data, are_listed=True)
            case "app":
                return args[0].call(args[1:], depth).as_term(args[0].term(*[own.term for own in args[1:]]))
            case "call":
                result = self._function(data, None).call(args, depth)
                whole = named(self.names[data])(*[own.term for own in args])
                if isinstance(result, list):
                    return [own.as_term(entry(whole, k, len(result))) for k, own in enumerate(result)]
                return result.as_term(whole)
            case "tuple":
                return args
            case "part":
                return args[0][data[0]]
            case "loop":
                state = self.loop(
                    args[0], args[1] if isinstance(args[1], list) else [args[1]], args[2], depth
                )
                return state if state[1:] else state[0]
            case "pow" | "tree" | "every" | "forall":
                return getattr(self, {"pow": "power", "forall": "for_all"}.get(op, op))(*args, depth)
            case "witness":
                return self.witnesses(max(args[0].form.poly)[0])[data]
            case "<=" | "<" | "==":
                return self.compare(op, *args)
            case "and" | "or":
                return join(op, args)
            case "not":
                return self.negation(*args)
        return self.implication(args)

    def _count(self, term: Term, number: Number, frame: Frame) -> Count:
        own, plain = self.nat(number), natural(term.args[0])
        if not plain or self._is_real(plain[0], frame):
            return own
        written = self.value(plain[0], frame)
        written = self.plus(written, plain[1]) if plain[1] else written
        return Count(written.term, written.cast, own.count)

    def _listed(self, items: Sequence[Term], index: Number, frame: Frame) -> Number:
        terms, index = [self.term(item, frame) for item in items], self.normal(index)
        position = index.poly.get((), 0)
        if is_constant(index.poly) and position >= 0 and position.denominator == 1:
            value: Number = self.value(items[int(position)], frame) if position < len(items) else self.of({})
            moved = congruence(named("listed")(whole := _list(terms)), K, index.equation)
            return value.after(
                moved.then(Equation(K, moved.right, value.term, named("listed_at")(whole, int(position))))
            )
        one, places = self.constant(1), [index]
        for _ in items:
            places.append(self.tidy(self.apply("sub", places[-1], one)))
        total = self.of({}).as_term(named("listed")(_list([]), places[-1].term))
        for k, x in reversed(list(enumerate(places[:-1]))):
            ramps = self.apply(
                "sub", self.relu(self.apply("add", x, one)), self.apply("mul", self.constant(2), self.relu(x))
            )
            hat = self.apply(
                "mul", self.value(items[k], frame), self.apply("add", ramps, self.relu(places[k + 1]))
            )
            total = self.tidy(self.apply("add", hat, total))
            law = named("listed_more")(terms[k], _list(terms[k + 1 :]), x.term)
            total = total.after(Equation(K, named("listed")(_list(terms[k:]), x.term), total.term, law))
        return total


def _list(items: Sequence[Part]) -> Part:
    return reduce(lambda rest, item: named("List.cons 0")(K, item, rest), items[::-1], named("List.nil 0")(K))
