"""The logistic function."""

from exactnets.core.expr import Expr, Value, as_expr
from exactnets.core.named import function
from exactnets.core.smooth import tanh


@function
def logistic(z: Value) -> Expr:
    """1 / (1 + exp(-z)). It is written with tanh, which needs no divisor and never overflows."""
    return (1 + tanh(as_expr(z) / 2)) / 2
