"""Reading an expression with loops of unknown length as forms, in one case of its sizes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exactnets.analysis.sizes.forms import (
    Form,
    Input,
    Levels,
    Loop,
    Shared,
    Teacher,
    Unit,
    alone,
    chain,
    combined,
)
from exactnets.analysis.sizes.numbers import Numbers
from exactnets.analysis.sizes.polynomials import NIL, UNITY, Most, Poly, Symbol, as_poly, at_most, innermost
from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.expr import Constant, Expr, Output, Product, Reciprocal, Relu, Sum, Variable, as_expr
from exactnets.core.graph import Node
from exactnets.core.integers import Floor
from exactnets.core.named import FunctionCall
from exactnets.core.sequences import At, Items, Length, Range
from exactnets.core.tracing import Function
from exactnets.core.unknowns import Unknown
from exactnets.nets.flattening import MANY_READERS
from exactnets.nets.net import NetCall

_MOST_GUESSES = 2


@dataclass(frozen=True, eq=False)
class Family:
    """A net for each value of some sizes and parameters."""

    outputs: Sequence[Expr]
    inputs: Sequence[Any]
    """Variables and sequences."""
    teachers: Mapping[Any, tuple[Expr, Expr]]
    convention: str
    given: Sequence[Claim] = ()
    """Strict inequalities between parameters, on which the bounds may rest."""

    @property
    def symbols(self) -> list[Any]:
        sizes = [size for pair in self.teachers.values() for size in pair]
        return graph.symbols([*self.outputs, *sizes, *self.inputs])

    def at(self, values: Mapping[Any, Node]) -> tuple[Family, dict[Any, Node]]:
        """With some symbols replaced; and the replacements, in which a list of inputs holds variables."""
        values, inputs = dict(values), list[Any]()
        for name in self.inputs:
            given = values.get(name, name)
            if isinstance(given, Items) and given.prefix is None:
                if not all(isinstance(item, Variable) for item in given.items):
                    items = [Variable(f"{name.name}[{i}]") for i in range(len(given.items))]
                    values[name] = given = Items(None, items)
                inputs += given.items
            elif isinstance(given, Variable | Unknown):
                inputs.append(given)
            else:
                raise ValueError(f"{name.name} is among the inputs, so its value is a list or an en.sequence")
        outputs = graph.substitute(self.outputs, values)
        free, teachers = set(graph.symbols(outputs)) - set(inputs), {}
        for name, pair in self.teachers.items():
            # An unknown net takes the name of a variable that replaces it, and in any other expression stays one.
            new = values[name] if isinstance(values.get(name), Variable) else name
            if new in free:
                depth, width = graph.substitute(pair, values)
                teachers[new] = depth, width
        return Family(outputs, inputs, teachers, self.convention), values


class NoNet(Exception):
    """The expression is undefined in this case."""


@dataclass
class SplitSize(Exception):
    """Take the least value of a size by itself."""

    symbol: Symbol


class SplitPresence(Exception):
    """Take by itself the case in which a sum of inputs has only zero weights."""


@dataclass(eq=False)
class Value:
    """A node of the unrolled graph, with what tells how many nodes read it."""

    form: Form
    node: Node | None = None
    uses: int = 0
    passes: list[list[Value]] = field(default_factory=list)
    """It may be the very node that one of each list is, as a sum with 0 is."""

    @property
    def key(self) -> Hashable:
        return self.form

    @property
    def is_number(self) -> bool:
        return not self.form.terms

    @property
    def home(self) -> Loop | None:
        return self.form.home

    @property
    def driven(self) -> frozenset[Loop]:
        return self.form.driven

    def readers(self, path: tuple[Value, ...] = ()) -> int:
        if self in path:
            is_read = any(value.uses or len(value.passes) > 1 for value in path[path.index(self) :])
            return MANY_READERS * is_read
        if len(path) > 50:
            return MANY_READERS
        return self.uses + sum(max(1, *(v.readers((*path, self)) for v in group)) for group in self.passes)


@dataclass(eq=False)
class Run:
    """`count` items that are read at an index, and then some listed ones."""

    count: Poly
    item: Callable[..., Value]
    key: Hashable
    is_number: bool
    home: Loop | None = None
    driven: frozenset[Loop] = frozenset()
    listed: Sequence[Value] = ()


def number(poly: Poly) -> Value:
    return Value(Form({}, poly))


def home_of(values: Sequence[Value | Run]) -> Any:
    return innermost(value.home for value in values)


def read_often(values: Sequence[Value | Run]) -> None:
    for value in values:
        for own in [value] if isinstance(value, Value) else value.listed:
            own.uses += MANY_READERS


class Reader:
    """Reads all but loops, which `LoopReader` adds."""

    def __init__(
        self, numbers: Numbers, guesses: Sequence[bool], crowded: set[Node], tick: Callable[[], None]
    ) -> None:
        """`guesses` answers each `SplitPresence` in turn. `crowded` has the sums that `flatten` may share."""
        self.numbers, self.guesses, self.crowded, self.tick = numbers, guesses, crowded, tick
        self.levels = Levels(tick)
        self.values: list[Value] = []
        self.scope: list[Loop] = []
        self._atoms: dict[Hashable, Any] = {}
        self._guessed: dict[Form, bool] = {}

    def outputs(self, family: Family) -> list[Form]:
        roots, inputs = family.outputs, set(family.inputs)
        gaps = [as_expr(claim.children[1]) - as_expr(claim.children[0]) for claim in family.given]
        known = {symbol: self.symbol(symbol, symbol in inputs) for symbol in family.symbols}
        for gap in self.run(gaps, known):
            self.levels.suppose_positive(gap.form.offset)
        for name, pair in family.teachers.items():
            depth, width = (value.form.offset for value in self.run(pair, known))
            top = Symbol(highs=[[depth]]).poly
            known[name] = self._noted(name, alone(Teacher(depth, width, first=top, top=top, is_sure=False)))
        results = self.run(roots, known)
        for result in results:
            result.uses += 1
        return [result.form for result in results]

    def symbol(self, symbol: Any, is_input: bool) -> Value | Run:
        if isinstance(symbol, Variable) or symbol.sort == "integer":
            return self._input(symbol, NIL, True) if is_input else self._parameter(symbol)
        count = self.numbers.size(symbol) if symbol.has_length else NIL

        def item(*indices: Poly) -> Value:
            if is_input:
                (index,) = indices
                return self._input(symbol, index, _is_index(index, count))
            return number(self.numbers.unknown((symbol, indices), innermost(i.home for i in indices)))

        return Run(count, item, symbol, not is_input)

    def _parameter(self, symbol: Any) -> Value:
        if isinstance(symbol, Unknown):
            return number(self.numbers.unknown(symbol, None))
        return number(self.numbers.parameter(symbol, symbol))

    def _input(self, symbol: Any, index: Poly, is_sure: bool) -> Value:
        is_fixed = is_sure and index.value is not None
        driven = index.home.driven if index.home else frozenset()
        new = Input(
            symbol,
            index,
            first=NIL,
            top=NIL,
            is_sure=is_sure,
            home=index.home,
            driven=driven,
            is_fixed=is_fixed,
        )
        return Value(alone(self._atoms.setdefault((symbol, index), new)))

    def apply(self, function: Function, arguments: Sequence[Value | Run]) -> list[Any]:
        return self.run(function.results, dict(zip(function.inputs, arguments, strict=True)))

    def run(self, roots: Sequence[Node], given: Mapping[Any, Any]) -> list[Any]:
        values = dict(given)
        for node in graph.walk(roots, _operands):
            if node not in values:
                self.tick()
                values[node] = self._node(node, [values[child] for child in _operands(node)])
        return [values[root] for root in roots]

    def _node(self, node: Any, operands: list[Any]) -> Any:
        match node:
            case Constant():
                return number(as_poly(node.value))
            case Sum():
                return self._sum(
                    node, list(zip(map(as_poly, node.weights), operands, strict=True)), node.offset
                )
            case Product() if operands[0].is_number or operands[1].is_number:
                factor, other = operands if operands[0].is_number else operands[::-1]
                return self._sum(node, [(factor.form.offset, other)], 0)
            case Relu():
                operands[0].uses += 1
                return Value(self._relu(operands[0].form))
            case Output():
                value = operands[0] if isinstance(node.call, NetCall) else operands[0][node.index]
                value.uses += 1
                return self._noted(node, value.form)
            case FunctionCall():
                return self.apply(node.function, operands)
            case Length():
                return number(operands[0].count + len(operands[0].listed))
            case Items():
                return self._items(None if node.prefix is None else operands.pop(0), operands)
            case Range():
                return self._range(node, operands)
            case At() if all(index.is_number for index in operands[1:]):
                return self._at(operands[0], [index.form.offset for index in operands[1:]])
        return self.other(node, operands)

    def other(self, node: Any, operands: list[Any]) -> Any:
        if not all(operand.is_number for operand in operands):
            raise ValueError(
                f"a ReLU net is piecewise linear in its inputs, so it cannot compute {node!r:.80}; "
                "what is left out of inputs= counts as a weight"
            )
        if isinstance(node, Reciprocal):
            return number(self._reciprocal(operands[0].form.offset))
        if isinstance(node, Floor) and at_most(NIL, z := operands[0].form.offset):
            whole = None if z.value is None else as_poly(z.value // 1)
            return number(self.numbers.unknown(("floor", z), z.home, Most(z)) if whole is None else whole)
        return self.opaque(node, operands)

    def opaque(self, what: Hashable, operands: Sequence[Value | Run]) -> Value:
        return number(self.numbers.unknown((what, *(operand.key for operand in operands)), home_of(operands)))

    def _reciprocal(self, divisor: Poly) -> Poly:
        if at_most(divisor, NIL):
            if not self.scope:
                raise NoNet
        elif not divisor.home and all(loop.is_taken for loop in self.scope):
            self.levels.suppose_positive(divisor)
        return self.numbers.reciprocal(divisor)

    def _sum(self, node: Node, parts: Sequence[tuple[Poly, Value]], offset: Any) -> Value:
        value = self._noted(node, combined(((w, part.form) for w, part in parts), as_poly(offset)))
        for place, (weight, part) in enumerate(parts):
            others = (other.form for index, (w, other) in enumerate(parts) if index != place and w)
            may_be_it = not part.is_number and weight.value in (None, 1)
            if may_be_it and not any(map(self.levels.is_sure, others)):
                part.passes.append([value])
            else:
                part.uses += 1
        return value

    def _noted(self, node: Node, form: Form) -> Value:
        if node in self.crowded and form.terms:
            # Copies of one sum need not all be shared, so each step has its own.
            home, levels = self.scope[-1] if self.scope else None, self.levels
            driven = form.driven | (home.driven if home else frozenset())
            first, top, is_sure = levels.first(form), levels.top(form), levels.is_sure(form)
            form = alone(Shared(form, first=first, top=top, is_sure=is_sure, home=home, driven=driven))
        self.values.append(value := Value(form, node))
        return value

    def _relu(self, form: Form) -> Form:
        if not form.terms:
            return Form({}, self.numbers.relu(form.offset))
        if form not in self._atoms:
            level, is_sure = self.levels.top(form) + 1, self.levels.is_sure(form)
            if not is_sure and level == UNITY and (is_present := self._guess(Form(form.terms))) is not None:
                if not is_present:
                    is_plain = all(isinstance(atom, Input) for atom in form.terms)
                    value = form.offset if is_plain else self.numbers.unknown(form, form.home)
                    return Form({}, self.numbers.relu(value))
                is_sure = True
            numbers = [form.offset, *form.terms.values()]
            is_fixed = all(a.is_fixed for a in form.terms) and all(n.value is not None for n in numbers)
            self._atoms[form] = Unit(
                form,
                first=level,
                top=level,
                is_sure=is_sure,
                home=form.home,
                driven=form.driven,
                is_fixed=is_fixed,
            )
        return alone(self._atoms[form])

    def _guess(self, form: Form) -> bool | None:
        """Whether a sum of inputs has a source, in this case. All the units on it stand or fall together."""
        if form not in self._guessed:
            if form.home or len(self._guessed) == _MOST_GUESSES:
                return None
            if len(self._guessed) == len(self.guesses):
                raise SplitPresence
            self._guessed[form] = self.guesses[len(self._guessed)]
            self.levels.present.update([form] * self._guessed[form])
        return self._guessed[form]

    def _items(self, prefix: Run | None, listed: list[Value]) -> Run:
        run = prefix or Run(NIL, lambda index: number(NIL), None, True)
        parts: list[Value | Run] = [run, *listed]
        key, is_number = tuple(part.key for part in parts), all(part.is_number for part in parts)
        driven = frozenset[Loop]().union(*(part.driven for part in parts))
        return Run(run.count, run.item, key, is_number, home_of(parts), driven, [*run.listed, *listed])

    def _range(self, node: Range, operands: list[Any]) -> Run:
        count, captured = self.count(operands[0].form.offset, node.is_strict), operands[1:]
        key = node.function, *(operand.key for operand in operands)

        def item(*indices: Poly) -> Value:
            value: Value = self.apply(node.function, [*map(number, indices), *captured])[0]
            # Each loop over the run reads the very same nodes.
            read_often([value])
            if node.is_function or node.rank > 1 or _is_index(indices[0], count):
                return value
            # The run becomes a list, which is 0 past its ends.
            home = innermost([indices[0].home, count.home])
            return Value(combined([(self.numbers.unknown((key, indices), home, Most(1)), value.form)]))

        read_often(captured)
        return Run(
            count,
            item,
            key,
            all(operand.is_number for operand in operands),
            home_of(operands),
            frozenset[Loop]().union(*(operand.driven for operand in operands)),
        )

    def count(self, count: Poly, is_strict: bool) -> Poly:
        if not self.reaches(count, 0) and at_most(count, -UNITY) and is_strict and not self.scope:
            raise NoNet
        return self.numbers.relu(count)

    def reaches(self, count: Poly, least: int) -> bool:
        """Whether a count is at least a number. Small sizes are taken by themselves until that is clear."""
        if at_most(as_poly(least), count):
            return True
        sizes = [symbol for symbol in count.symbols if self.numbers.may_split(symbol)]
        if sizes and not count.home and not at_most(count + 1, as_poly(least)):
            raise SplitSize(min(sizes, key=self.numbers.least))
        return False

    def _at(self, run: Run, indices: list[Poly]) -> Value:
        if not run.listed:
            return run.item(*indices)
        if (place := (indices[0] - run.count).value) is not None and 0 <= place < len(run.listed):
            return run.listed[int(place)]
        if not run.is_number:
            raise ValueError(
                "the size of a net cannot be derived if a list of its values is read at an unknown index; "
                "loop over the list itself"
            )
        return self.opaque("item", [run, *map(number, indices)])

    def around(self, arguments: Sequence[Value | Run]) -> tuple[Loop | None, frozenset[Loop]]:
        """The parent of a loop with these arguments, and the loops that drive it."""
        parent = innermost([home_of(arguments), *(self.scope if self.crowded else ())])
        driven = frozenset[Loop]().union(
            *(a.driven for a in arguments), *(loop.driven for loop in chain(parent))
        )
        return parent, driven


def _is_index(index: Poly, count: Poly) -> bool:
    return at_most(NIL, index) and at_most(index + 1, count)


def _operands(node: Node) -> Sequence[Node]:
    return node.inlined() if isinstance(node, Output) and isinstance(node.call, NetCall) else node.children
