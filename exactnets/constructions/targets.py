"""A SymPy target on [-1, 1]^d: its derivatives, with rigorous values and bounds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import sympy

from exactnets.bridges.sympy_terms import from_sympy
from exactnets.constructions.sizes import size_bound
from exactnets.core import graph
from exactnets.core.balls import enclose, midpoint
from exactnets.core.expr import Expr, Variable, as_expr, variable
from exactnets.core.precision import working_precision
from exactnets.core.steps import refuse_steps
from exactnets.runtime.budget import Budget

_BITS = 64
# What the derivative of a kink switches between.
_JUMPS = {sympy.sign: (-1, 1), sympy.Heaviside: (0, 1)}


class Target:
    def __init__(self, formula: Any, inputs: Sequence[Any]) -> None:
        if isinstance(formula, Expr):
            formula = formula.to_sympy()
        if not isinstance(formula, sympy.Expr):
            raise TypeError(f"the target must be a SymPy expression, got {type(formula).__name__}")
        listed = [inputs] if isinstance(inputs, sympy.Symbol | Variable) else list(inputs)
        names = [name.name for name in listed if isinstance(name, sympy.Symbol | Variable)]
        if not names or len(set(names)) != len(listed):
            raise ValueError(f"inputs must be a list of distinct symbols, got {listed!r:.80}")
        if missing := sorted({symbol.name for symbol in formula.free_symbols} - set(names)):
            raise ValueError(f"the target depends on {missing[0]}, which is not among the inputs; add it")
        # A user's assumptions, such as positive=True, would make derivatives wrong on part of the cube.
        real = {name: sympy.Symbol(f"x{axis}", real=True) for axis, name in enumerate(names, 1)}
        self._formula = formula.xreplace({symbol: real[symbol.name] for symbol in formula.free_symbols})
        self._symbols, self._names = list(real.values()), names
        self.variables = [variable(symbol.name) for symbol in self._symbols]

    def values(
        self, alpha: Sequence[int], points: Sequence[Sequence[Fraction]]
    ) -> list[tuple[Fraction, Fraction]]:
        """The derivative of this order at each point, as a rational and a bound on its error."""
        f = as_expr(from_sympy(self._derivative(alpha)))
        with working_precision(_BITS):
            balls = [enclose(f, dict(zip(self.variables, point, strict=True))) for point in points]
        if not all(isinstance(ball, Fraction) or ball.is_finite() for ball in balls):
            raise ValueError(f"{self._name(alpha)} cannot be evaluated at a node; simplify the target")
        return [(midpoint(b), Fraction(0) if isinstance(b, Fraction) else midpoint(b.rad())) for b in balls]

    def require_continuous(self, alpha: Sequence[int], budget: Budget) -> None:
        """Raise unless this derivative exists and is continuous on the whole cube."""
        with self._explained(alpha, budget):
            f = as_expr(from_sympy(self._derivative(alpha)))
            refuse_steps(graph.walk_inlined([f]), "Taylor's theorem needs it to be continuous")
            size_bound(f, dict.fromkeys(self.variables, (-1, 1)), budget, tight=False)

    def bound(self, alpha: Sequence[int], budget: Budget) -> Fraction:
        """An upper bound on the absolute value of a derivative, which may jump."""
        derivative, sides = self._derivative(alpha), dict.fromkeys(self.variables, (-1, 1))
        jumps = sorted(derivative.atoms(*_JUMPS), key=str)
        stand_ins = {jump: sympy.Symbol(f"jump{k}") for k, jump in enumerate(jumps)}
        sides |= {variable(symbol.name): _JUMPS[jump.func] for jump, symbol in stand_ins.items()}
        with self._explained(alpha, budget):
            return size_bound(as_expr(from_sympy(derivative.xreplace(stand_ins))), sides, budget)

    @contextmanager
    def _explained(self, alpha: Sequence[int], budget: Budget) -> Iterator[None]:
        budget.activity = f"bounding {self._name(alpha)}"
        try:
            yield
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{self._name(alpha)} could not be bounded on the cube, so lower the degree or smooth the "
                f"target. With the inputs named x1, x2, ...: {error}"
            ) from None

    def _derivative(self, alpha: Sequence[int]) -> Any:
        derivative = self._formula
        for symbol, order in zip(self._symbols, alpha, strict=True):
            derivative = derivative.diff(symbol, order)
        return _positive_divisors(derivative)

    def _name(self, alpha: Sequence[int]) -> str:
        along = [name for name, order in zip(self._names, alpha, strict=True) for _ in range(order)]
        return f"the target's derivative by {', '.join(along)}" if along else "the target"


def _positive_divisors(formula: Any) -> Any:
    """Expressions divide by positive values only, so a divisor that is negative at 0 is turned round."""

    def is_negative_divisor(part: Any) -> bool:
        if not (part.is_Pow and part.exp.is_Integer and part.exp < 0):
            return False
        return bool(part.base.subs(dict.fromkeys(part.free_symbols, 0)).is_negative)

    return formula.replace(is_negative_divisor, lambda part: (-1) ** part.exp * (-part.base) ** part.exp)
