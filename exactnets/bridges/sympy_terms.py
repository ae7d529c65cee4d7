"""Expressions and claims to SymPy and back. A new kind of node is one row in each of the two tables."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from exactnets.bridges.piecewise import from_cases
from exactnets.core import graph, smooth, steps
from exactnets.core.algebraic import to_fraction
from exactnets.core.claims import Claim, Comparison, Connective, all_of, any_of, as_claim, implies
from exactnets.core.expr import (
    ONE,
    Constant,
    Expr,
    Output,
    Product,
    Reciprocal,
    Relu,
    Sum,
    Variable,
    affine,
    as_expr,
    variable,
)
from exactnets.core.functions import maximum, minimum
from exactnets.core.graph import Node
from exactnets.core.numbers import rational
from exactnets.core.sequences import unknown_size

# SymPy's constructors recurse over their arguments as trees, which takes exponential time on a shared graph.
# Past this size as a tree, a node is assembled without them.
_TIDY_SIZE = 200

_RELATIONS = {"<=": sympy.Le, "<": sympy.Lt, "==": sympy.Eq}
_CONNECTIVES = {"and": sympy.And, "or": sympy.Or, "not": sympy.Not, "implies": sympy.Implies}
_SMOOTH = {name: getattr(sympy, name) for name in smooth.NAMES if name != "pow"}
_NAMED: dict[Any, tuple[Any, ...]] = {
    steps.heaviside.function: (sympy.Heaviside, sympy.S.Half),
    steps.sign.function: (sympy.sign,),
}
_INFINITIES = (sympy.oo, -sympy.oo)
_EVALUATED = (sympy.Add, sympy.Mul, sympy.Pow, *_CONNECTIVES.values())

# (node, its operands in SymPy, make) -> SymPy, where make(head, *arguments) builds one SymPy node.
_TO_SYMPY: dict[type[Node], Callable[[Any, Sequence[Any], Callable[..., Any]], Any]] = {
    Variable: lambda node, _, make: sympy.Symbol(node.name, real=True),
    Constant: lambda node, _, make: _number(node.value),
    Output: lambda node, operands, make: operands[0],
    Relu: lambda node, operands, make: make(sympy.Max, sympy.S.Zero, *operands),
    Product: lambda node, operands, make: make(sympy.Mul, *operands),
    Reciprocal: lambda node, operands, make: make(sympy.Pow, *operands, sympy.S.NegativeOne),
    smooth.Smooth: lambda node, operands, make: (
        make(_SMOOTH[node.name], *operands)
        if node.exponent is None
        else make(sympy.Pow, *operands, _number(node.exponent))
    ),
    steps.Step: lambda node, operands, make: make(sympy.Heaviside, operands[1], sympy.S.One),
    Comparison: lambda node, operands, make: make(_RELATIONS[node.relation], *operands),
    Connective: lambda node, operands, make: make(_CONNECTIVES[node.word], *operands),
}

# The converted arguments of a SymPy node -> ours.
_FROM_SYMPY: dict[type, Any] = {
    sympy.Add: lambda *terms: affine((ONE, term) for term in terms),
    sympy.Mul: lambda *factors: math.prod(factors),
    sympy.Pow: lambda base, exponent: _power(base, exponent),
    sympy.Abs: abs,
    **{head: getattr(smooth, name) for name, head in _SMOOTH.items()},
    sympy.log: lambda z, *base: _quotient(smooth.log(z), smooth.log(*base)) if base else smooth.log(z),
    type(sympy.pi): lambda: smooth.pi,
    type(sympy.E): lambda: smooth.exp(1),
    type(sympy.GoldenRatio): lambda: (1 + smooth.sqrt(5)) / 2,
    sympy.tan: lambda z: _quotient(smooth.sin(z), smooth.cos(z)),
    sympy.cot: lambda z: _quotient(smooth.cos(z), smooth.sin(z)),
    sympy.sec: lambda z: _quotient(1, smooth.cos(z)),
    sympy.csc: lambda z: _quotient(1, smooth.sin(z)),
    sympy.sinh: lambda z: (smooth.exp(z) - smooth.exp(-z)) / 2,
    sympy.cosh: lambda z: (smooth.exp(z) + smooth.exp(-z)) / 2,
    sympy.sech: lambda z: 2 / (smooth.exp(z) + smooth.exp(-z)),
    sympy.asin: lambda z: _arcsine(z),
    sympy.acos: lambda z: smooth.pi / 2 - _arcsine(z),
    sympy.asinh: lambda z: smooth.log(z + smooth.sqrt(z * z + 1)),
    sympy.acosh: lambda z: smooth.log(z + smooth.sqrt(z - 1) * smooth.sqrt(z + 1)),
    sympy.atanh: lambda z: (smooth.log(1 + z) - smooth.log(1 - z)) / 2,
    sympy.Max: lambda *values: as_expr(maximum(values)),
    sympy.Min: lambda *values: as_expr(minimum(values)),
    sympy.sign: steps.sign,
    sympy.Heaviside: lambda z, at_zero: _heaviside(z, at_zero),
    sympy.Piecewise: lambda *cases: from_cases(cases),
    ExprCondPair: lambda value, condition: (as_expr(value), as_claim(condition)),
    sympy.Le: lambda a, b: a <= b,
    sympy.Lt: lambda a, b: a < b,
    sympy.Ge: lambda a, b: a >= b,
    sympy.Gt: lambda a, b: a > b,
    sympy.Eq: lambda a, b: _equal(a, b),
    sympy.Ne: lambda a, b: ~_equal(a, b),
    sympy.And: lambda *claims: all_of(claims),
    sympy.Or: lambda *claims: any_of(claims),
    sympy.Not: lambda claim: ~claim,
    sympy.Implies: implies,
    sympy.ITE: lambda test, yes, no: (test & yes) | (~test & no),
    type(sympy.true): lambda: all_of([]),
    type(sympy.false): lambda: any_of([]),
}


def to_sympy(expr: Any) -> Any:
    """An expression or a claim in real SymPy symbols of the same names. Shared parts stay shared.

    >>> from exactnets import relu
    >>> x = variable("x")
    >>> to_sympy(2 * relu(x - 1) + x**2)
    x**2 + 2*Max(0, x - 1)
    """
    root = expr if isinstance(expr, Node) else as_expr(expr)
    order = graph.walk_inlined([root])
    uses = Counter(child for node in order for child in node.inlined())
    # Python's sum() nests its terms one level each; such a chain becomes one Add.
    inner_sums = {
        child
        for node in order
        if isinstance(node, Sum)
        for child in node.children
        if isinstance(child, Sum) and uses[child] == 1
    }
    made: dict[Node, Any] = {}
    sizes: dict[Node, int] = {}
    for node in order:
        sizes[node] = min(1 + sum(sizes[child] for child in node.inlined()), _TIDY_SIZE)
        make = _untouched if sizes[node] == _TIDY_SIZE else _uncancelled if node.is_partial else _tidy
        if isinstance(node, Sum):
            if node not in inner_sums:
                made[node] = _add(node, made, make)
        elif isinstance(node, Output) and (named := _NAMED.get(getattr(node.call, "function", None))):
            made[node] = make(named[0], made[node.call.children[0]], *named[1:])
        elif (kind := smooth.Smooth if isinstance(node, smooth.Smooth) else type(node)) in _TO_SYMPY:
            made[node] = _TO_SYMPY[kind](node, [made[child] for child in node.inlined()], make)
        elif isinstance(node, graph.Symbol):
            raise unknown_size(node)
        else:
            raise TypeError(f"a {type(node).__name__} has no SymPy form; convert an expression or a claim")
    return made[root]


def from_sympy(e: Any) -> Any:
    """An expression from a SymPy one, or a claim from a relation. Symbols become variables of their names.

    A continuous Piecewise of polynomials is written with ReLUs. Any other, like Heaviside and sign, is written with
    step(z), which is 1 where z >= 0 and 0 elsewhere, and has SymPy's value at each jump.

    >>> t = sympy.Symbol("t")
    >>> from_sympy(sympy.Piecewise((t**2, abs(t) <= 1), (2 * abs(t) - 1, True))).at({variable("t"): -3})
    Fraction(5, 1)
    """
    if isinstance(e, sympy.Poly):
        if e.domain.characteristic():
            raise ValueError("a Poly with a modulus is not a real polynomial; leave the modulus out")
        e = e.as_expr()
    if not isinstance(e, sympy.Basic):
        if isinstance(e, str):
            raise TypeError(
                "from_sympy takes a SymPy object; parse text with sympy.sympify(text, rational=True)"
            )
        return Constant(rational(e))
    # Keyed by identity, since SymPy hashes and compares by recursion.
    made: dict[int, Any] = {}
    symbols: dict[str, Any] = {}
    stack = [e]
    while stack:
        node = stack.pop()
        if id(node) in made:
            continue
        finite = [a for a in node._args if not (node.is_Relational and a in _INFINITIES)]
        if type(node) not in _FROM_SYMPY:
            made[id(node)] = _leaf(node, symbols)
        elif waiting := [argument for argument in finite if id(argument) not in made]:
            stack += [node, *waiting]
        else:
            operands = [made[id(argument)] for argument in finite]
            is_finite = len(finite) == len(node._args)
            made[id(node)] = _FROM_SYMPY[type(node)](*operands) if is_finite else _at_infinity(node, operands)
    return made[id(e)]


def _leaf(node: Any, symbols: dict[str, Any]) -> Expr:
    if isinstance(node, sympy.Rational):
        return Constant(to_fraction(node))
    if isinstance(node, sympy.Symbol):
        # No domain can state these, and SymPy may have simplified by them.
        if not node.is_commutative or node.is_real is False or node.is_integer:
            raise ValueError(
                f"the symbol {node.name} does not range over real numbers; declare it with real=True alone, "
                "or for a whole number substitute an en.size afterwards"
            )
        if symbols.setdefault(node.name, node) != node:
            raise ValueError(
                f"two different SymPy symbols are named {node.name}; rename one, or use one for both"
            )
        return variable(node.name)
    if isinstance(node, sympy.Float):
        raise TypeError(
            f"the Float {node} is already rounded; write it exactly, as in sympy.Rational(1, 10), "
            "or call sympy.nsimplify(e, rational=True)"
        )
    raise ValueError(
        f"cannot convert SymPy's {type(node).__name__}; use rationals, symbols, + - * /, powers, "
        "elementary functions, Max, Min, Abs, sign, Heaviside, Piecewise, relations, And, Or, Not and Implies"
    )


def _equal(a: Any, b: Any) -> Claim:
    if isinstance(a, Claim) != isinstance(b, Claim):
        raise TypeError(
            "an equation has a relation on one side and a number on the other; compare like with like"
        )
    return implies(a, b) & implies(b, a) if isinstance(a, Claim) else as_expr(a) == b


def _at_infinity(relation: Any, sides: Sequence[Any]) -> Claim:
    """SymPy writes an unbounded interval with x < oo. That is as true as 0 < oo, where x is defined."""
    holds = bool(relation.func(*[side if side in _INFINITIES else 0 for side in relation.args]))
    defined = all_of(0 * side == 0 for side in map(as_expr, sides) if side.is_partial)
    return defined if holds else defined & any_of([])


def _power(base: Expr, exponent: Expr) -> Expr:
    if not isinstance(exponent, Constant):
        if isinstance(base, Constant) and base.value <= 0:
            raise ValueError(
                f"a power with the exponent {exponent!r:.40} needs a positive base, got {base!r}"
            )
        return smooth.exp(exponent * smooth.log(base))
    if exponent.value.denominator != 1:
        if isinstance(base, Constant) and base.value < 0:
            raise ValueError(f"{base!r} to the power {exponent!r} is not real; use a non-negative base")
        return smooth.real_power(base, exponent.value)
    count = int(exponent.value)
    return base**count if count >= 0 else 1 / base**-count


def _heaviside(z: Expr, at_zero: Expr) -> Expr:
    if isinstance(at_zero, Constant) and at_zero.value == Fraction(1, 2):
        return steps.heaviside(z)
    return at_zero * steps.step(z) + (1 - at_zero) * (1 - steps.step(-z))


def _quotient(top: Expr | int, bottom: Expr) -> Expr:
    # A divisor must be positive, and this one has either sign.
    return bottom * top / (bottom * bottom)


def _arcsine(z: Expr) -> Expr:
    # The half-angle form is defined at both ends of [-1, 1].
    return 2 * smooth.atan(z / (1 + smooth.sqrt(1 - z * z)))


def _add(root: Sum, made: dict[Node, Any], make: Callable[..., Any]) -> Any:
    terms, offset = [], Fraction(0)
    stack: list[tuple[Fraction, Any]] = [(ONE, root)]
    while stack:
        scale, node = stack.pop()
        if node in made:
            terms.append(made[node] if scale == 1 else make(sympy.Mul, _number(scale), made[node]))
        else:
            offset += scale * node.offset
            stack += [
                (scale * weight, term) for weight, term in zip(node.weights, node.children, strict=True)
            ][::-1]
    terms = [_number(offset), *terms] if offset else terms
    return terms[0] if len(terms) == 1 else make(sympy.Add, *terms)


def _number(value: Fraction) -> Any:
    return sympy.Rational(value.numerator, value.denominator)


def _tidy(head: Any, *arguments: Any) -> Any:
    # Evaluating a Max or a relation asks SymPy for signs, which is slow.
    if head in _EVALUATED or all(isinstance(argument, sympy.Rational) for argument in arguments):
        return head(*arguments)
    return head(*arguments, evaluate=False)


def _uncancelled(head: Any, *arguments: Any) -> Any:
    """Tidied, unless SymPy would drop a divisor, or the argument of a logarithm or a root."""
    tidied = _tidy(head, *arguments)
    return tidied if _restricted(*arguments) <= _restricted(tidied) else head(*arguments, evaluate=False)


def _restricted(*formulas: Any) -> set[Any]:
    found = (part for formula in formulas for part in formula.atoms(sympy.Pow, sympy.log))
    return {p.args[0] for p in found if p.free_symbols and not (p.is_Pow and p.exp.is_Integer and p.exp > 0)}


def _untouched(head: Any, *arguments: Any) -> Any:
    node = sympy.Basic.__new__(head, *arguments)
    if head in (sympy.Add, sympy.Mul, sympy.Pow):
        node.is_commutative = True
    elif head in (sympy.Max, sympy.And, sympy.Or):
        node._argset = frozenset(arguments)
    hash(node)  # SymPy keeps the hash, so that of the parent will not recurse.
    return node
