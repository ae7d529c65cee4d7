"""Names for the constructions, at no cost on plain numbers."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from exactnets.core.graph import Node
from exactnets.core.named import function


def named(body: Callable[..., Any]) -> Callable[..., Any]:
    """`en.function` if an argument is symbolic. Tracing a body costs several times as much as running it."""

    @wraps(body)
    def call(*arguments: Any, **options: Any) -> Any:
        is_symbolic = any(isinstance(value, Node) for value in (*arguments, *options.values()))
        return (function(body) if is_symbolic else body)(*arguments, **options)

    return call
