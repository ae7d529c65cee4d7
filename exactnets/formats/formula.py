"""A formula from text. The text is parsed, never run."""

import ast
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from exactnets.core import functions, smooth, steps
from exactnets.core.expr import Constant, Expr, as_expr
from exactnets.core.logistic import logistic
from exactnets.core.numbers import Q

MAX_CHARACTERS = 10_000
_MAX_BITS = 100_000
_UNARY: dict[str, Callable[[Any], Any]] = {
    "abs": abs,
    "relu": functions.relu,
    "logistic": logistic,
    "heaviside": steps.heaviside,
    "sign": steps.sign,
    **{name: getattr(smooth, name) for name in ("sin", "cos", "exp", "log", "tanh", "atan", "sqrt")},
}
_VARIADIC = {"max": functions.maximum, "min": functions.minimum}
_BINARY = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def parse_formula(text: str, names: Mapping[str, Expr]) -> Expr:
    """Numbers, the given names, pi, + - * / ^ and the usual functions. A decimal is exact.

    >>> from exactnets import variable
    >>> parse_formula("0.1 * t^2", {"t": variable("t")}).at({variable("t"): 3})
    Fraction(9, 10)
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a formula of {len(text):,} characters is past the limit of {MAX_CHARACTERS:,}")
    source = " ".join(text.replace("^", "**").split())
    try:
        root = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"{text!r:.60} is not a formula; write one such as 2*x^2 - abs(x)") from None
    order = [root]
    for node in order:
        order += _operands(node)
    values: dict[ast.expr, Expr] = {}
    for node in reversed(order):
        try:
            values[node] = as_expr(_value(node, [values[part] for part in _operands(node)], source, names))
        except ZeroDivisionError:
            raise ValueError(f"the formula {text!r:.60} divides by zero") from None
    return values[root]


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp():
            return [node.left, node.right]
        case ast.UnaryOp():
            return [node.operand]
        case ast.Call(func=ast.Name(id=name)) if name in _UNARY or name in _VARIADIC:
            return node.args
    return []


def _value(node: ast.expr, operands: list[Expr], source: str, names: Mapping[str, Expr]) -> Any:
    match node:
        case ast.Constant(value=value) if type(value) in (int, float):
            return Q(ast.get_source_segment(source, node))
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Name(id="pi"):
            return smooth.pi
        case ast.Name(id=name):
            known = [*names] if len(names) < 8 else [*list(names)[:2], "...", list(names)[-1]]
            raise ValueError(
                f"the formula has an unknown name, {name!r:.40}; use {', '.join(known) or 'numbers and pi'}"
            )
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return -operands[0] if isinstance(node.op, ast.USub) else operands[0]
        case ast.BinOp(op=ast.Pow()):
            return _power(*operands)
        case ast.BinOp() if type(node.op) in _BINARY:
            return _BINARY[type(node.op)](*operands)
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _UNARY and len(operands) == 1:
            return _UNARY[name](operands[0])
        case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _VARIADIC:
            return _VARIADIC[name](operands)
    raise ValueError(
        f"{ast.get_source_segment(source, node)!r:.60} cannot stand in a formula; use numbers, + - * / ^, "
        f"max, min, and {', '.join(_UNARY)} of one argument"
    )


def _power(base: Expr, exponent: Expr) -> Expr | Fraction:
    if not isinstance(exponent, Constant):
        raise ValueError("an exponent must be a number; for a^x write exp(x * log(a))")
    if exponent.value.denominator != 1:
        return smooth.real_power(base, exponent.value)
    count = int(exponent.value)
    if not isinstance(base, Constant):
        return base**count if count >= 0 else 1 / base**-count
    if abs(count) * max(map(int.bit_length, base.value.as_integer_ratio())) > _MAX_BITS:
        raise ValueError(f"a power in the formula is past the limit of {_MAX_BITS:,} bits")
    return base.value**count
