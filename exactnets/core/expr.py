"""Expressions: variables, affine sums, ReLUs, products and reciprocals, with exact coefficients."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from fractions import Fraction
from itertools import chain
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison
from exactnets.core.graph import Node, Symbol
from exactnets.core.numbers import rational, whole
from exactnets.core.reals import Tie
from exactnets.runtime.registry import provider

MAX_POWER = 1_000
MAX_VARIABLES = 1_000_000
ZERO, ONE = Fraction(0), Fraction(1)


class Expr(Node):
    """A real function of its variables. Arithmetic builds expressions, comparisons build claims.

    >>> x, y = variables("x y")
    >>> (abs(x - y) * x).at({x: 1, y: Fraction(1, 3)})
    Fraction(2, 3)
    """

    __slots__ = ()
    __hash__ = object.__hash__

    def __add__(self, other: Value) -> Expr:
        return affine([(ONE, self), (ONE, as_expr(other))])

    def __radd__(self, other: Value) -> Expr:
        return as_expr(other) + self

    def __sub__(self, other: Value) -> Expr:
        return affine([(ONE, self), (-ONE, as_expr(other))])

    def __rsub__(self, other: Value) -> Expr:
        return as_expr(other) - self

    def __neg__(self) -> Expr:
        return affine([(-ONE, self)])

    def __pos__(self) -> Expr:
        return self

    def __mul__(self, other: Value) -> Expr:
        factor = as_expr(other)
        if isinstance(factor, Constant):
            return affine([(factor.value, self)])
        if isinstance(self, Constant):
            return affine([(self.value, factor)])
        return Product(self, factor)

    def __rmul__(self, other: Value) -> Expr:
        return as_expr(other) * self

    def __truediv__(self, other: Value) -> Expr:
        divisor = as_expr(other)
        if not isinstance(divisor, Constant):
            inverse = _inverse_power(divisor)
            return self * (Reciprocal(divisor) if inverse is None else inverse)
        if not divisor.value:
            raise ZeroDivisionError("an expression was divided by zero")
        return self * (1 / divisor.value)

    def __rtruediv__(self, other: Value) -> Expr:
        return as_expr(other) / self

    def __rpow__(self, base: Value) -> Expr:
        # Before Python 3.13, a Fraction rounds itself to a float before it asks its exponent.
        if (caller := sys._getframe(1)).f_code is Fraction.__pow__.__code__:
            base = caller.f_locals["a"]
        return as_expr(provider("power")(base, self))

    def __pow__(self, exponent: Value) -> Expr:
        if isinstance(exponent, Expr):
            return as_expr(provider("power")(self, exponent))
        count = whole(exponent, "an exponent", least=None)
        if count < 0:
            return (1 / self) ** -count
        if count > MAX_POWER:
            raise ValueError(f"the exponent {count:,} is past the limit of {MAX_POWER:,}")
        if not count:
            return 0 * self + 1
        result: Expr = Constant(ONE)
        for bit in f"{count:b}":
            result = result * result * self if bit == "1" else result * result
        return result

    def __floordiv__(self, other: Value) -> Expr:
        return as_expr(provider("floor")(self / other))

    def __mod__(self, other: Value) -> Expr:
        return self - self // other * other

    def __index__(self) -> int:
        raise TypeError(
            "Python needs a number here, not an expression; "
            "in place of range and lists use en.upto and en.sequence, and in place of math.floor use en.floor"
        )

    def __abs__(self) -> Expr:
        return rectify(self) + rectify(-self)

    def __le__(self, other: Value) -> Claim:
        return Comparison(self, "<=", as_expr(other))

    def __lt__(self, other: Value) -> Claim:
        return Comparison(self, "<", as_expr(other))

    def __ge__(self, other: Value) -> Claim:
        return Comparison(as_expr(other), "<=", self)

    def __gt__(self, other: Value) -> Claim:
        return Comparison(as_expr(other), "<", self)

    def __eq__(self, other: object) -> Claim:  # type: ignore[override]
        return Comparison(self, "==", as_expr(other))

    def __ne__(self, other: object) -> Claim:  # type: ignore[override]
        return ~(self == other)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an expression has no truth value in Python; compare it and pass the claim to en.prove"
        )

    def __and__(self, other: object) -> NoReturn:
        raise TypeError("& and | join claims and bind tighter than comparisons; write (a <= b) & (b <= c)")

    __rand__ = __or__ = __ror__ = __and__

    @property
    def variables(self) -> list[Variable]:
        """The variables of this expression, in order of appearance."""
        return [symbol for symbol in graph.symbols([self]) if isinstance(symbol, Variable)]

    def at(self, point: Mapping[Any, Any]) -> Any:
        """The exact value at a point, which may be a counterexample or where an extremum is attained."""
        return value_at(self, point)

    def subs(self, replacements: Mapping[Any, Any]) -> Expr:
        """This expression with variables, sizes or sequences replaced by numbers or expressions."""
        return as_expr(graph.substitute([self], graph.bindings(replacements))[0])

    def to_sympy(self) -> Any:
        """The same function as a SymPy expression in real symbols, with relu(z) as Max(0, z)."""
        return provider("to_sympy")(self)


Value = Expr | int | Fraction


def value_at(node: Node, point: Mapping[Any, Any]) -> Any:
    # FLINT would double the time that importing takes.
    from exactnets.core.algebraic import common_field, public

    lists = {
        name: list(items)
        for name, items in point.items()
        if getattr(name, "sort", "") == "sequence" and isinstance(items, Iterable)
    }
    reals = {name: value for name, value in point.items() if isinstance(name, Variable)}
    exact = common_field(chain(reals.values(), *lists.values()))
    others = {name: value for name, value in point.items() if name not in reals and name not in lists}
    sizes = graph.bindings({n: n.evaluable(v) if isinstance(n, Symbol) else v for n, v in others.items()})
    values = {name: graph.evaluate([run], {})[0] for name, run in sizes.items()}
    values |= {name: exact(value) for name, value in reals.items()}
    values |= {name: tuple(map(exact, items)) for name, items in lists.items()}
    return public(graph.evaluate([node], values)[0])


class Variable(Expr, Symbol):
    __slots__ = ("name",)
    sort = "real"

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A function's placeholders may share a name, and must stay apart."""
        return (variable, (self.name,)) if _named.get(self.name) is self else super().__reduce_ex__(protocol)

    def bound_to(self, value: Any) -> tuple[Symbol, Node]:
        return self, as_expr(value)


class Constant(Expr):
    __slots__ = ("value",)

    def __init__(self, value: Fraction) -> None:
        super().__init__()
        self.value = value

    def compute(self, values: Sequence[Any]) -> Fraction:
        return self.value

    def __index__(self) -> int:
        return whole(self.value, "an index", least=None)


class Sum(Expr):
    """offset + the sum of weights[i] * children[i]. Sums are not merged, so they keep the shape as written."""

    __slots__ = ("offset", "weights")

    def __init__(self, offset: Fraction, weights: Sequence[Fraction], terms: Sequence[Expr]) -> None:
        super().__init__(*terms)
        self.offset, self.weights = offset, tuple(weights)

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return affine(zip(self.weights, children, strict=True), self.offset)

    def compute(self, values: Sequence[Any]) -> Any:
        return sum((value * weight for weight, value in zip(self.weights, values, strict=True)), self.offset)


class Relu(Expr):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return rectify(children[0])

    def compute(self, values: Sequence[Any]) -> Any:
        (z,) = values
        try:
            return z if z > 0 else ZERO
        except Tie:
            # Its value needs no sign.
            return (z + abs(z)) / 2


most_product_bits: ContextVar[int | None] = ContextVar("most_product_bits", default=None)
"""For trials that may be abandoned: repeated squaring soon makes numbers that no one can wait for."""


class Product(Expr):
    __slots__ = ()

    def rebuild(self, children: Sequence[Any]) -> Any:
        return children[0] * children[1]

    def compute(self, values: Sequence[Any]) -> Any:
        value, most = values[0] * values[1], most_product_bits.get()
        if most and isinstance(value, Fraction) and max(abs(value.numerator), value.denominator) >> most:
            raise OverflowError
        return value


class Reciprocal(Expr):
    """1 / z, for a z that is positive on the domain."""

    __slots__ = ()

    def __init__(self, divisor: Node) -> None:
        super().__init__(divisor)
        self.is_partial = True

    def rebuild(self, children: Sequence[Any]) -> Expr:
        (divisor,) = children
        return (
            Constant(self.compute([divisor.value])) if isinstance(divisor, Constant) else Reciprocal(divisor)
        )

    def compute(self, values: Sequence[Any]) -> Any:
        if not values[0] > 0:
            raise NonPositiveDivisor(
                f"the divisor {self.children[0]!r:.80} must be positive, but is {values[0]}"
            )
        return 1 / values[0]


class NonPositiveDivisor(ValueError):
    """An expression was used where one of its divisors is zero or negative."""

    remedy = "keep it positive with on="
    point: dict[Any, Any] | None = None
    """Where, once a statement has said so."""


class Call(Node):
    """A net or a recurrence applied to arguments. Its value is a tuple, which `Output` indexes."""

    __slots__ = ("_body",)

    def __init__(self, *children: Node) -> None:
        super().__init__(*children)
        self._body: Sequence[Expr] | None = None

    @property
    def callee(self) -> Any:
        """What is applied. Its `encoded` is what a certificate holds of it."""
        raise NotImplementedError

    def gives_whole(self, natural: bool) -> bool:
        """Whether its outputs are seen to be whole numbers, and if `natural` not negative."""
        return False

    def inverse_power(self) -> Expr | None:
        """If it is a power of a positive number, that power of the number's reciprocal."""
        return None

    def body(self) -> Sequence[Expr]:
        """The outputs, written out as ordinary expressions."""
        if self._body is None:
            # A zero weight or a run of no steps drops an argument.
            arguments = [c for c in graph.walk([self], _operands) if c.is_partial and isinstance(c, Expr)]
            self._body = [keeping(value, arguments) for value in self.expand()]
        return self._body

    def expand(self) -> Sequence[Expr]:
        raise NotImplementedError


class Output(Expr):
    __slots__ = ("call", "index")

    def __init__(self, call: Call, index: int) -> None:
        super().__init__(call)
        self.call, self.index = call, index

    def rebuild(self, children: Sequence[Any]) -> Expr:
        return output(children[0], self.index)

    def compute(self, values: Sequence[Any]) -> Any:
        return values[0][self.index]

    def inlined(self) -> tuple[Node, ...]:
        return (self.call.body()[self.index],)


def output(call: Call, index: int) -> Expr:
    """One output of a call; a constant if all its arguments are."""
    if all(isinstance(child, Constant) or getattr(child, "is_constant", False) for child in call.children):
        return call.body()[index]
    return Output(call, index)


def _inverse_power(z: Node) -> Expr | None:
    """So x / 2**n is x * 2**-n, and has no divisor to be proved positive."""
    if isinstance(z, Sum) and not z.offset and len(z.weights) == 1 and z.weights[0] > 0:
        inverse = _inverse_power(z.children[0])
        return None if inverse is None else inverse / z.weights[0]
    if isinstance(z, Product) and all(isinstance(factor, Output | Sum) for factor in z.children):
        first, second = map(_inverse_power, z.children)
        return None if first is None or second is None else first * second
    return z.call.inverse_power() if isinstance(z, Output) else None


def as_expr(value: Any) -> Expr:
    return value if isinstance(value, Expr) else Constant(rational(value))


def as_inputs(inputs: Iterable[Variable]) -> list[Variable]:
    """What `inputs=` accepts: one variable, or several distinct ones."""
    names: list[Any] = [inputs] if isinstance(inputs, Expr) else list(inputs)
    if not all(isinstance(name, Variable) for name in names) or len(set(names)) != len(names):
        raise ValueError(f"inputs must be a list of distinct variables, got {names!r:.80}")
    return names


def affine(terms: Iterable[tuple[Fraction, Expr]], offset: Fraction = ZERO) -> Expr:
    """offset + the sum of weight * term. A term that may be undefined stays, even with the weight 0."""
    weights, kept = [], []
    for weight, term in terms:
        if isinstance(term, Constant):
            offset += weight * term.value
        elif weight or term.is_partial:
            weights.append(weight)
            kept.append(term)
    if not kept:
        return Constant(offset)
    return kept[0] if weights == [1] and not offset else Sum(offset, weights, kept)


def keeping(value: Expr, sources: Iterable[Expr]) -> Expr:
    """The value, made undefined wherever one of the sources is, though it no longer depend on them."""
    partial = [source for source in sources if source.is_partial]
    if not partial:
        return value
    present = set(graph.walk([value], lambda node: node.children if node.is_partial else ()))
    return affine([(ONE, value), *((ZERO, source) for source in partial if source not in present)])


def _operands(node: Node) -> Sequence[Node]:
    return () if isinstance(node, Expr) or not node.is_partial else node.children


def rectify(expr: Expr) -> Expr:
    return Constant(max(expr.value, ZERO)) if isinstance(expr, Constant) else Relu(expr)


_named: WeakValueDictionary[str, Variable] = WeakValueDictionary()


def variable(name: str) -> Variable:
    """The variable of this name, which may be any text. Variables of one name are one object."""
    if not isinstance(name, str) or not name:
        raise TypeError(f'a variable needs a name such as "x", got {name!r}')
    return _named.setdefault(name, Variable(name))


def variables(names: str, count: int | None = None) -> list[Variable]:
    """A list of variables: `variables("u v")`, or `variables("x", 3)` for x1, x2, x3."""
    words = names.replace(",", " ").split() if isinstance(names, str) else []
    if not words or (count is not None and len(words) > 1):
        raise ValueError(f'write en.variables("u v") or en.variables("x", 3), not the names {names!r}')
    if count is None:
        return [variable(word) for word in words]
    if whole(count, "the number of variables") > MAX_VARIABLES:
        raise ValueError(f"{count:,} variables are past the limit of {MAX_VARIABLES:,}")
    return [variable(f"{words[0]}{index}") for index in range(1, count + 1)]
