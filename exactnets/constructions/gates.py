"""Yarotsky's square net, and the product gate of Lin, Wang and Zhou's Lemma 4."""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import Any

from exactnets.constructions.naming import named
from exactnets.core.expr import ONE, Value
from exactnets.core.functions import exact, relu
from exactnets.core.numbers import Rational, rational, whole
from exactnets.core.recurrence import Recurrence, recurrence
from exactnets.core.sequences import MAX_STEPS


@named
def tooth(t: Value) -> Any:
    """The tent on [0, 1]: 0 at the ends, 1 in the middle."""
    return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))


def squaring(t: Value) -> Recurrence:
    """The recurrence behind `square`. After n steps its state is (the n-fold tooth g_n, f_n, 4^-n)."""
    return recurrence((t, t, 1), _step)


def _step(g: Any, f: Any, s: Any) -> tuple[Any, Any, Any]:
    g, s = tooth(g), s / 4
    return g, f - s * g, s


def square(t: Value, steps: Value) -> Any:
    """f_n, which interpolates t^2 at the multiples of 2^-n in [0, 1] and errs by at most 4^(-n-1).

    >>> square(Fraction(3, 8), 3)
    Fraction(9, 64)
    """
    if isinstance(t, Fraction) and type(steps) is int and 0 <= steps <= MAX_STEPS:
        return reduce(lambda state, _: _step(*state), range(steps), (t, t, ONE))[1]
    return squaring(t).after(steps)[1]


def gate(u: Value, v: Value, steps: Value) -> Any:
    """The two-square gate G_n(u, v) = f_n(|u + v| / 2) - f_n(|u - v| / 2), for u and v in [-1, 1]."""

    @named
    def G(u: Any, v: Any) -> Any:
        return square(abs(u + v) / 2, steps) - square(abs(u - v) / 2, steps)

    return G(exact(u), exact(v))


def chain(first: Value, rest: Any, steps: Value) -> Any:
    """G_n(... G_n(G_n(first, rest[0]), rest[1]) ...). `rest` may be a sequence, and `steps` a size."""
    return recurrence(first, lambda p, u: gate(p, u, steps)).over(rest)


def product_steps(n_factors: int, nu: Rational) -> int:
    """The least n with (n_factors - 1) 4^(-n-1) <= nu.

    >>> product_steps(2, Fraction(1, 1024))
    4
    """
    accuracy = rational(nu)
    if not 0 < accuracy < 1:
        raise ValueError(f"nu is the gate's error, so it must lie strictly between 0 and 1; got {accuracy}")
    needed = -((1 - whole(n_factors, "the number of factors", least=1)) // accuracy)
    return max(0, (max(needed - 1, 0).bit_length() + 1) // 2 - 1)


def product(factors: Iterable[Value], nu: Rational) -> Any:
    """Lemma 4's gate: within nu of the product of factors in [-1, 1], and 0 if any of them is."""
    listed = list(factors)
    steps = product_steps(len(listed), nu)
    if all(isinstance(factor, Fraction) for factor in listed):
        return reduce(lambda p, u: gate(p, u, steps), listed)
    return chain(listed[0], listed[1:], steps)
