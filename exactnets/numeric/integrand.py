"""The difference f - against whose norm is estimated, as logarithms so that nothing underflows."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactnets.core.claims import Claim
from exactnets.core.expr import ZERO, Constant, Expr, Variable, as_expr
from exactnets.nets.net import Net
from exactnets.nets.squashed import plain
from exactnets.numeric.floats import SAFETY, Array, rounded
from exactnets.numeric.program import Program


def difference(f: Any, against: Any, inputs: Sequence[Variable]) -> tuple[Expr, list[tuple[int, Any]]]:
    """f - against as an expression plus signed Python functions."""
    expr: Expr = Constant(ZERO)
    functions = []
    for sign, name, term in [(1, "f", f), (-1, "against", 0 if against is None else against)]:
        term = plain(term)
        if isinstance(term, Net):
            if term.n_outputs != 1:
                raise ValueError(f"{name} has {term.n_outputs} outputs; pick one, as in net(x, y)[0]")
            expr += sign * term(*inputs)
        elif isinstance(term, Claim):
            raise TypeError(f"{name} is a claim; pass the expression to measure, such as left - right")
        elif callable(term):
            functions.append((sign, term))
        else:
            expr += sign * as_expr(term)
    same = f is against or (isinstance(f, Net) and isinstance(against, Net) and f == against)
    return (Constant(ZERO), []) if same else (expr, functions)


class Integrand:
    def __init__(self, program: Program, functions: Sequence[tuple[int, Callable[[Array], Any]]]) -> None:
        self.program, self.functions = program, functions

    def log_sizes(self, points: Array, threads: int | None, tolerance: float) -> Array:
        """Three rows: a lower bound on log |f - against|, its computed value, and an upper bound."""
        value, error = self.program.on_floats(points, threads, tolerance)
        size = np.abs(value + self.function_values(points) if self.functions else value)
        error = SAFETY * error
        sizes = np.stack([np.maximum(size - error, 0), size, size + error])
        if not sizes[2].max() < np.inf:
            sizes[:, ~np.isfinite(sizes[2])] = [[0], [0], [np.inf]]
        return np.log(sizes, out=sizes)  # type: ignore[no-any-return]

    def exact_log_sizes(self, points: Sequence[Sequence[Fraction]]) -> Array:
        extras = self.function_values(np.array([rounded(point) for point in points])).tolist()
        sizes = [
            abs(self.program.exactly(x) + Fraction(extra)) for x, extra in zip(points, extras, strict=True)
        ]
        return np.array([[log(size) for size in sizes]] * 3)

    def function_values(self, points: Array) -> Array:
        total = np.zeros(len(points))
        for sign, function in self.functions:
            values = np.asarray(function(points.copy()))
            if values.shape not in ((len(points),), (len(points), 1)):
                raise ValueError(
                    f"a function must map an (n, d) array to n values, but for shape {points.shape} it "
                    f"returned shape {values.shape}; coordinate j of the points is X[:, j]"
                )
            if values.dtype.kind not in "biuf":
                raise TypeError(f"a function must return real numbers, but returned dtype {values.dtype}")
            if not np.isfinite(values).all():
                row = np.argwhere(~np.isfinite(values))[0, 0]
                raise ValueError(
                    f"a function returned {values.flat[row]} at {points[row].tolist()!r:.80}; "
                    "it must be finite on the domain"
                )
            total += sign * values.reshape(-1).astype(float)
        return total


def log(value: Fraction) -> float:
    """The logarithm of a non-negative rational of any size."""
    return math.log(value.numerator) - math.log(value.denominator) if value else -math.inf


def log_sum(logs: Array) -> float:
    top = float(logs.max(initial=-np.inf))
    return top + math.log(np.exp(logs - top).sum()) if math.isfinite(top) else top
