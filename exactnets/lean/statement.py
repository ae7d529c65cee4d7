"""A certificate's definitions, as the terms of a Lean statement. With `spelling` and basics.lean, this is trusted.

A sequence becomes a function and a length, a size a natural number, and each kind of loop one of basics.lean.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.checker import read_ratio
from exactnets.checker.logic import operands, rank_of
from exactnets.checker.tensors import Affine, Bumps, Net, Relu


class NotExported(ValueError):
    """A statement or a step that has no counterpart in Lean's core."""


@dataclass(eq=False)
class Term:
    """`scope` is the function in whose body it stands. A variable's `data` is its name, and its `sort` its type."""

    op: str
    args: Sequence[Term]
    scope: Term | None
    data: Any = None
    sort: str = "K"
    params: list[Term] = field(default_factory=list)


class Run(NamedTuple):
    """`length` items of the function, if there is a length, and then some listed ones."""

    length: Term | None
    function: Callable[..., Term] | None
    listed: Sequence[Term] = ()
    rank: int = 1


def within(term: Term, parts: Callable[[Term], Sequence[Term]] = lambda term: term.args) -> Iterator[Term]:
    """It and all its parts, each once and after its own."""
    seen, stack = {term}, [(term, iter(parts(term)))]
    while stack:
        if (part := next(stack[-1][1], None)) is None:
            yield stack.pop()[0]
        elif part not in seen:
            seen.add(part)
            stack.append((part, iter(parts(part))))


def natural(term: Term) -> tuple[Term, int] | None:
    """The natural number n and the constant k, if it is seen to be n + k."""
    if term.op == "cast":
        return term.args[0], 0
    if term.op == "sum" and term.data == "++" and [part.op for part in term.args] == ["cast", "num"]:
        return term.args[0].args[0], term.args[1].data
    return None


class Translator:
    def __init__(
        self, definitions: Sequence[Any], arrays: Mapping[str, bytes], *, keeps_names: bool = True
    ) -> None:
        self.definitions, self.arrays, self.keeps_names = definitions, arrays, keeps_names
        self.scope: Term | None = None
        self.named: dict[Any, tuple[Term, list[int]]] = {}
        """The definitions that stand by themselves, each with those of its possible arguments that it takes."""

    def term(self, op: str, *args: Term, data: Any = None, sort: str = "K") -> Term:
        return Term(op, args, self.scope, data, sort)

    def function(self, params: Sequence[tuple[str, str]], body: Callable[..., Term], name: str = "") -> Term:
        outer = self.scope
        own = self.scope = self.term("fun", data=name)
        own.params = [self.term("var", data=name, sort=sort) for name, sort in params]
        own.args, self.scope = [body(*own.params)], outer
        return own

    def statement(self, variables: Sequence[Sequence[str]]) -> Term:
        """A function from the variables to the conditions and then the claim."""

        def body(*params: Term) -> Term:
            domain, claim = self.inline(len(self.definitions) - 1, self.values(variables, params))
            return self.term(
                "implies", *(domain.args if domain.op == "and" else [domain]), claim, sort="Prop"
            )

        return self.function([own for name, sort in variables for own in parameters(name, sort)], body)

    def values(self, variables: Sequence[Sequence[str]], params: Sequence[Term]) -> list[Any]:
        remaining, values = iter(params), list[Any]()
        for name, sort in variables:
            own = {param.sort: param for _, param in zip(parameters(name, sort), remaining, strict=False)}
            function = own.get(arrow(rank := rank_of(sort)))
            values.append(
                Run(own.get("Nat") or self.count(0), self._applying(function), (), rank)
                if rank
                else own.get("K") or self.term("icast", own["Int"])
            )
        return values

    def _applying(self, function: Term | None) -> Callable[..., Term]:
        return lambda *x: self.term("app", function, *x) if function else self.unread("the items of a size")

    def unread(self, what: str) -> Term:
        """It is refused only if something turns out to need it."""
        return self.term("refused", data=what)

    def arguments(self, value: Any, sort: str) -> list[Term]:
        """What to give for `parameters` of this sort."""
        if not isinstance(value, Run):
            return [value]
        function = self.function([("i", "K")] * value.rank, lambda *x: self.item(value, x))
        if (body := function.args[0]).op == "app" and list(body.args[1:]) == function.params:
            function = body.args[0]
        return [function] * (sort != "size") + [self.length(value)] * (not sort.startswith("function"))

    def count(self, number: int) -> Term:
        return self.term("literal", data=number, sort="Nat")

    def length(self, run: Run) -> Term:
        if run.length is None or run.length.op == "literal":
            return self.count(len(run.listed) + (run.length.data if run.length else 0))
        return self.term("more", run.length, data=len(run.listed), sort="Nat") if run.listed else run.length

    def item(self, run: Run, indices: Sequence[Term]) -> Term:
        if run.function is None:
            return self.term("listed", *run.listed, *indices)
        if not run.listed:
            return run.function(*indices)
        # In the step of an induction, a sequence is followed by its own next item.
        last, *others = run.listed
        if not others and last.op == "app" and run.rank == 1 and natural(last.args[1]) == (run.length, 0):
            after = run.function(last.args[1])
            if (after.op, after.args) == (last.op, last.args):
                return run.function(*indices)
        return self.unread("a sequence with listed items after it")

    def inline(self, index: int, arguments: Sequence[Any]) -> list[Any]:
        definition = self.definitions[index]
        if "blocks" in definition:
            return self._net(Net(definition, self.arrays), list(arguments))
        values = self.run(definition["nodes"], arguments)
        return [values[output] for output in definition["outputs"]]

    def run(self, nodes: Sequence[Any], arguments: Sequence[Any]) -> list[Any]:
        values = list(arguments)
        for kind, *fields in nodes:
            values.append(self._node(kind, fields, values))
        return values

    def call(self, index: int, arguments: Sequence[Any]) -> list[Any]:
        definition = self.definitions[index]
        name = "N" if "blocks" in definition else definition.get("name")
        if not (name and self.keeps_names and all(isinstance(v, Run) or v.sort == "K" for v in arguments)):
            return self.inline(index, arguments)
        sorts = [f"run/{v.rank}" if isinstance(v, Run) else "real" for v in arguments]
        given = [
            part for value, sort in zip(arguments, sorts, strict=True) for part in self.arguments(value, sort)
        ]
        if (key := (index, *sorts)) not in self.named:
            variables = list(zip(self._names(index, arguments), sorts, strict=True))
            self.named[key] = self._define(name, index, variables)
        own, taken = self.named[key]
        (body,) = own.args
        call = self.term("call", *(given[position] for position in taken), data=own, sort=body.sort)
        return self._parts(call, len(body.args)) if body.op == "tuple" else [call]

    def _names(self, index: int, arguments: Sequence[Any]) -> list[str]:
        """The author's, and for what the function captured that of the variable which it is given."""

        def given(value: Any) -> str:
            if isinstance(value, Run):
                return (given(value.length) if value.length else "").removesuffix("_length") or "items"
            return given(value.args[0]) if value.op == "cast" else value.data if value.op == "var" else ""

        written = self._written(index, len(arguments))
        return [name or given(value) for name, value in zip(written, arguments, strict=True)]

    def _written(self, index: int, count: int) -> list[str]:
        return [*self.definitions[index].get("parameters", ()), *[""] * count][:count]

    def _define(self, name: str, index: int, variables: Sequence[Sequence[str]]) -> tuple[Term, list[int]]:
        def body(*params: Term) -> Term:
            return self._tuple(self.inline(index, self.values(variables, params)))

        own = self.function([one for name, sort in variables for one in parameters(name, sort)], body, name)
        used, written = set(within(own)), len(self.definitions[index].get("parameters", own.params))
        taken = [k for k, param in enumerate(own.params) if param in used or k < written]
        own.scope, own.params = None, [own.params[k] for k in taken]
        for param in own.params:
            if param.sort == "Nat" and not any(param.data == f"{other.data}_length" for other in own.params):
                param.data = param.data.removesuffix("_length")
        return own, taken

    def _tuple(self, parts: Sequence[Any]) -> Term:
        if not parts or any(
            isinstance(part, Run | list) or (part.sort != "K" and len(parts) > 1) for part in parts
        ):
            raise NotExported("a function that gives sequences or several claims cannot be exported")
        return parts[0] if len(parts) == 1 else self.term("tuple", *parts, sort=" × ".join("K" * len(parts)))

    def _parts(self, whole: Term, count: int) -> list[Term]:
        return [whole] if count == 1 else [self.term("part", whole, data=(k, count)) for k in range(count)]

    def number(self, value: Fraction, times: Term | None = None) -> Term:
        """|value|, or that times a term."""
        top = self.term("num", data=abs(value.numerator))
        top = top if times is None else times if top.data == 1 else self.term("mul", top, times)
        return top if value.denominator == 1 else self.term("div", top, data=value.denominator)

    def sum(self, offset: Fraction, terms: Sequence[tuple[Fraction, Term]]) -> Term:
        # a + (-b) is written a - b.
        terms = [
            (-w, term.args[0]) if k and w == 1 and (term.op, term.data) == ("sum", "-") else (w, term)
            for k, (w, term) in enumerate(terms)
        ]
        signed = [(weight, self.number(weight, term)) for weight, term in terms if weight]
        if offset or not signed:
            signed.insert(
                0 if offset > 0 and signed and signed[0][0] < 0 else len(signed),
                (offset, self.number(offset)),
            )
        signs = "".join("-" if weight < 0 else "+" for weight, _ in signed)
        return signed[0][1] if signs == "+" else self.term("sum", *(term for _, term in signed), data=signs)

    def _node(self, kind: str, fields: Sequence[Any], values: Sequence[Any]) -> Any:
        def several(indices: Sequence[int]) -> list[Any]:
            return [values[index] for index in indices]

        match kind, fields:
            case "sum", [offset, weights, parts]:
                return self.sum(_ratio(offset), list(zip(map(_ratio, weights), several(parts), strict=True)))
            case "times" | "relu" | "reciprocal" | "floor", _:
                return self.term({"times": "mul", "reciprocal": "inv"}.get(kind, kind), *several(fields))
            case "<=" | "<" | "==" | "not" | "implies", _:
                return self.term(kind, *several(fields), sort="Prop")
            case "and" | "or", [parts]:
                return values[parts[0]] if len(parts) == 1 else self.term(kind, *several(parts), sort="Prop")
            case "list", [prefix, items]:
                before = Run(None, None) if prefix is None else values[prefix]
                return before._replace(listed=(*before.listed, *several(items)))
            case "length", [run]:
                length = self.length(values[run])
                return (
                    self.term("num", data=length.data)
                    if length.op == "literal"
                    else self.term("cast", length)
                )
            case "at", [run, indices]:
                return self.item(values[run], several(indices))
            case "output", [whole, position]:
                return values[whole][position]
            case "witness", [claim, position]:
                return self.term("witness", values[claim], data=position)
            case "call", [index, arguments]:
                return self.call(index, several(arguments))
            case "range", [index, count, captured]:
                rank, own = self.definitions[index]["inputs"] - len(captured), several(captured)
                steps = values[count]
                length = (
                    self.count(steps.data) if steps.op == "num" else self.term("count", steps, sort="Nat")
                )
                return Run(length, lambda *x: self.call(index, [*x, *own])[0], (), rank)
            case "fold", [index, run, start, captured]:
                return self._fold(index, values[run], several(start), several(captured))
            case "every", [index, run, captured]:
                return self._every(index, values[run], several(captured))
            case "tree", [index, run, captured]:
                return self._tree(index, values[run], several(captured))
            case "forall", [index, captured]:
                names = self._bound(index, self.definitions[index]["inputs"] - len(captured), "t")
                condition = self.function(names, lambda *x: self.call(index, [*x, *several(captured)])[0])
                return self.term("forall", condition, sort="Prop")
        raise _needs_analysis(kind)

    def _bound(self, index: int, count: int, default: str) -> list[tuple[str, str]]:
        return [(name or default, "K") for name in self._written(index, count)]

    def _over(self, run: Run, bound: list[tuple[str, str]], name: str, body: Callable[..., Term]) -> Term:
        """A function of some reals and an index. The body gets the item there, which the author calls `name`."""

        def at_item(*x: Term) -> Term:
            assert run.function is not None
            item = run.function(index := self.term("cast", x[-1]))
            x[-1].data = name if item is index else ""
            return body(*x[:-1], item)

        return self.function([*bound, ("", "Nat")], at_item)

    def _fold(self, index: int, run: Run, state: list[Term], captured: list[Any]) -> list[Term]:
        definition, size = self.definitions[index], len(state)
        read = [
            *definition.get("outputs", [size]),
            *(k for n in definition.get("nodes", ()) for k in operands(n)),
        ]
        if size not in read:
            run = Run(self.length(run), lambda _: self.term("num", data=0))
        if run.length is not None:
            step = self._over(
                run,
                self._bound(index, size, "s"),
                self._written(index, size + 1)[-1],
                lambda *x: self._tuple(self.call(index, [*x, *captured])),
            )
            state = self._parts(self._loop(run.length, state, step), size)
        for item in run.listed:
            state = self.call(index, [*state, item, *captured])
        return state

    def _loop(self, length: Term, state: list[Term], step: Term) -> Term:
        """A power, if it multiplies 1 by what stays the same."""
        (body,), own, factor = step.args, step.params[0], None
        if len(state) == 1 and (state[0].op, state[0].data) == ("num", 1):
            top, below = (body.args[0], body.data) if body.op == "div" else (body, 1)
            others = (
                [part for part in top.args if part is not own] if top.op == "mul" and own in top.args else []
            )
            if top is own or (others and others[0].op == "num"):
                factor = self.number(Fraction(others[0].data if others else 1, below))
            elif others and below == 1 and others[0].scope is not step:
                factor = others[0]
        if factor:
            return self.term("pow", factor, length)
        return self.term("loop", length, self._tuple(state), step, sort=body.sort)

    def _every(self, index: int, run: Run, captured: list[Any]) -> Term:
        def holds(item: Term) -> Any:
            return self.call(index, [item, *captured])[0]

        parts = []
        if run.length is not None:
            condition = self._over(run, [], self._written(index, 1)[0], holds)
            parts.append(self.term("every", run.length, condition, sort="Prop"))
        parts += map(holds, run.listed)
        return parts[0] if len(parts) == 1 else self.term("and", *parts, sort="Prop")

    def _tree(self, index: int, run: Run, captured: list[Any]) -> Term:
        pair = self.function(self._bound(index, 2, "t"), lambda *x: self.call(index, [*x, *captured])[0])
        items = self._over(Run(None, lambda j: self.item(run, [j])), [], "", lambda item: item)
        return self.term("tree", self.length(run), pair, items)

    def _net(self, net: Net, inputs: list[Term]) -> list[Term]:
        values = [inputs]
        for block in net.opened.blocks:
            if isinstance(block, Affine):
                matrices = [(values[source], weights.rows(Fraction)) for source, weights in block.terms]
                value = [
                    self.sum(bias, [(w, read[column]) for read, rows in matrices for column, w in rows[unit]])
                    for unit, bias in enumerate(block.bias.entries(Fraction))
                ]
            elif isinstance(block, Relu):
                value = [self.term("relu", z) for z in values[block.source]]
            elif isinstance(block, Bumps):
                value = self._bumps(block, inputs)
            else:
                raise _needs_analysis("root")
            values.append(value)
        return values[-1]

    def _bumps(self, block: Bumps, inputs: list[Term]) -> list[Term]:
        tau, columns = block.tau, [list[Any]() for _ in range(block.heights.shape[1])]
        kinks = [(sign, -tau, -1) for sign in (1, -1)] + [
            (sign, -3 * tau / 2, 1) for sign in (1, -1) if not block.compact
        ]
        for centre, heights in zip(
            map(dict, block.centres.rows(Fraction)), block.heights.rows(Fraction), strict=True
        ):
            ramps = [
                (
                    2 * weight / tau,
                    self.term("relu", self.sum(shift - sign * centre.get(axis, 0), [(Fraction(sign), x)])),
                )
                for axis, x in enumerate(inputs)
                for sign, shift, weight in kinks
            ]
            bump = self.term("relu", self.sum(Fraction(1), ramps))
            for column, height in heights:
                columns[column].append((height, bump))
        return [self.sum(Fraction(0), terms) for terms in columns]


def _needs_analysis(kind: str) -> NotExported:
    names = {"root": "an irrational root", "integral": "an integral", "pow": "a root or a real power"}
    return NotExported(
        f"{names.get(kind, f'the function {kind}')} cannot be exported: Lean's core has no analysis"
    )


def _ratio(text: str) -> Fraction:
    return Fraction(*read_ratio(text))


def arrow(rank: int) -> str:
    return " → ".join("K" * (rank + 1))


def parameters(name: str, sort: str) -> list[tuple[str, str]]:
    """The Lean variables, with their types, that stand for one of a certificate's, or for any `run/RANK`."""
    if sort in ("real", "integer", "size"):
        return [(name, {"real": "K", "integer": "Int", "size": "Nat"}[sort])]
    return [(name, arrow(rank_of(sort))), *[(f"{name}_length", "Nat")] * (not sort.startswith("function"))]
