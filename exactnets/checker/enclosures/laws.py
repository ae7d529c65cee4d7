"""The rule `law`: textbook facts, which hold for all real values of their letters.

Read them with the kernel's meanings: pow(a, 0) is 1, and otherwise log(a), pow(a, p) and 1 / a are 0 unless a > 0.
"""

import ast
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import pairwise
from typing import Any

from ..data import require
from ..logic import (
    Atoms,
    Branches,
    Formula,
    Poly,
    Refutation,
    combine,
    is_constant,
    join,
    multiply,
    negative,
    subtract,
)

LAWS = {
    "exp sign": "a: exp(a) > 0",
    "exp rises": "a, b: a >= b or exp(a) < exp(b)",
    "exp tangent": "a, b: a == b or exp(b) > exp(a) * (1 + b - a)",
    "exp sum": "a, b: exp(a + b) == exp(a) * exp(b)",
    "exp of log": "a: a <= 0 or exp(log(a)) == a",
    "log of exp": "a: log(exp(a)) == a",
    "log rises": "a, b: not 0 < a < b or log(a) < log(b)",
    "log tangent": "a, b: a <= 0 or b <= 0 or a == b or a * (log(b) - log(a)) < b - a",
    "log product": "a, b: a <= 0 or b <= 0 or log(a * b) == log(a) + log(b)",
    "log of pow": "a, p: a <= 0 or log(pow(a, p)) == p * log(a)",
    "pow sign": "a, p: p == 0 or (a > 0 and pow(a, p) > 0) or (a <= 0 and pow(a, p) == 0)",
    "pow rises": "a, b, p: p == 0 or not 0 < a < b or p * pow(a, p) < p * pow(b, p)",
    "pow root": "a, m, n: a < 0 or n <= 0 or pow(a, m / n) ** n == a**m",
    "pow sum": "a, p, q: a <= 0 or pow(a, p + q) == pow(a, p) * pow(a, q)",
    "pow product": "a, b, p: a < 0 or b < 0 or pow(a * b, p) == pow(a, p) * pow(b, p)",
    "circle": "a: sin(a) ** 2 + cos(a) ** 2 == 1",
    "mirror": "a: sin(-a) == -sin(a) and cos(-a) == cos(a)",
    "right angle": "a: sin(a + pi / 2) == cos(a) and cos(a + pi / 2) == -sin(a)",
    "sin sum": "a, b: sin(a + b) == sin(a) * cos(b) + cos(a) * sin(b)",
    "cos sum": "a, b: cos(a + b) == cos(a) * cos(b) - sin(a) * sin(b)",
    "sin rises": "a, b: not -pi / 2 <= a < b <= pi / 2 or sin(a) < sin(b)",
    "cos falls": "a, b: not 0 <= a < b <= pi or cos(a) > cos(b)",
    "sin sign": "a: not 0 < a < pi or sin(a) > 0",
    "tanh range": "a: -1 < tanh(a) < 1",
    "tanh rises": "a, b: a >= b or tanh(a) < tanh(b)",
    "tanh odd": "a: tanh(-a) == -tanh(a)",
    "tanh by exp": "a: tanh(a) == 1 - 2 / (1 + exp(2 * a))",
    "atan range": "a: -pi / 2 < atan(a) < pi / 2",
    "atan rises": "a, b: a >= b or atan(a) < atan(b)",
    "atan odd": "a: atan(-a) == -atan(a)",
}
_MAX_POWER = 1_000
_WORDS = {ast.Lt: ">", ast.LtE: ">=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}


def law(refutation: Refutation, name: str, values: list[Any]) -> Branches:
    return [[instance_of(refutation.atoms, name, list(map(refutation.poly, values)))]]


def instance_of(atoms: Atoms, name: str, values: Sequence[Poly]) -> Formula:
    require(name in LAWS, f"there is no law {name!r:.40}")
    letters, body = _parsed(name)
    given = dict(zip(letters, values, strict=True))

    def number(node: ast.expr) -> Fraction:
        require(is_constant(poly := read(node)), "an exponent in a law must be a number")
        value = poly.get((), 0)
        return Fraction(int(value.numerator), int(value.denominator))

    def read(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return atoms.constant(value)
            case ast.Name("pi"):
                return combine([(4, atoms.smooth("atan", atoms.one))])
            case ast.Name(letter):
                return given[letter]
            case ast.Call(ast.Name(function), [z, *exponent]):
                return atoms.smooth(function, read(z), *map(number, exponent))
            case ast.UnaryOp(sign, operand):
                return read(operand).negated() if isinstance(sign, ast.Not) else negative(read(operand))
            case ast.BinOp(a, ast.Add() | ast.Sub() as sign, b):
                return combine([(1, read(a)), (1 if isinstance(sign, ast.Add) else -1, read(b))])
            case ast.BinOp(a, ast.Mult(), b):
                return multiply(read(a), read(b))
            case ast.BinOp(a, ast.Div(), b):
                return multiply(read(a), atoms.reciprocal(read(b)))
            case ast.BinOp(a, ast.Pow(), b):
                require(
                    number(b) in range(_MAX_POWER + 1), f"a power in a law is whole, from 0 to {_MAX_POWER:,}"
                )
                return reduce(multiply, [read(a)] * int(number(b)), atoms.one)
            case ast.BoolOp(word, parts):
                return join("and" if isinstance(word, ast.And) else "or", list(map(read, parts)))
        assert isinstance(node, ast.Compare)
        links = zip(node.ops, pairwise(map(read, [node.left, *node.comparators])), strict=True)
        signs = [
            Formula(
                _WORDS[type(sign)], subtract(a, b) if isinstance(sign, ast.Gt | ast.GtE) else subtract(b, a)
            )
            for sign, (a, b) in links
        ]
        return join("and", signs)

    formula: Formula = read(body)
    return formula


@cache
def _parsed(name: str) -> tuple[list[str], ast.expr]:
    letters, _, body = LAWS[name].partition(": ")
    return letters.split(", "), ast.parse(body, mode="eval").body
