"""Hypothesis strategies for your own tests. Everything drawn is exact. They need the extra `strategies`."""

import math
import operator
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from hypothesis import strategies as st

from exactnets.core import graph
from exactnets.core.claims import Claim, implies
from exactnets.core.domain import Domain, as_domain, box
from exactnets.core.expr import Expr, NonPositiveDivisor, Variable, affine, as_expr
from exactnets.core.functions import maximum, minimum, relu
from exactnets.core.numbers import Rational, rational, whole
from exactnets.core.sequences import unknown_size
from exactnets.nets.net import Net

__all__ = ["boxes", "claims", "expressions", "nets", "points", "rationals"]

_WEIGHTS = st.builds(Fraction, st.integers(-4, 4), st.sampled_from([1, 2, 3, 4]))


def rationals(low: Rational | None = None, high: Rational | None = None) -> st.SearchStrategy[Fraction]:
    """Fractions in [low, high], favouring the ends and the dyadic points where sawtooth nets have kinks."""
    a, b = (None if end is None else rational(end) for end in (low, high))
    if a is not None and b is not None and a > b:
        raise ValueError(f"the interval runs from {a} down to {b}; swap the ends")
    start = a if a is not None else (Fraction(-4) if b is None else b - 8)
    stop = start + 8 if b is None else b
    dyadic = st.integers(0, 8).flatmap(
        lambda k: st.integers(0, 2**k).map(lambda j: start + (stop - start) * Fraction(j, 2**k))
    )
    whole_numbers = (math.ceil(start), math.floor(stop))
    plain = st.integers(*whole_numbers).map(Fraction) if operator.le(*whole_numbers) else st.nothing()
    return st.one_of(st.sampled_from([start, stop]), plain, dyadic, st.fractions(a, b))


def points(on: Any, *, variables: Iterable[Variable] = ()) -> st.SearchStrategy[dict[Variable, Fraction]]:
    """Points of a domain, as dicts. Those of `variables` that it leaves out range over all rationals.

    Side conditions are met by rejection, so they should hold on a fair part of the domain's box.
    """
    domain = as_domain(on)
    for symbol in graph.symbols([domain.condition]):
        if symbol.sort != "real":
            raise unknown_size(symbol)
    names = dict.fromkeys([*domain.variables, *_listed(variables)])
    in_box = st.fixed_dictionaries(
        {name: rationals(*domain.bounds.get(name, (None, None))) for name in names}
    )
    return in_box if domain.is_box else in_box.filter(lambda point: _holds(domain.condition, point))


def boxes(variables: Iterable[Variable]) -> st.SearchStrategy[Domain]:
    """Bounded boxes with small rational ends. A side may be a single point."""
    intervals = st.tuples(_WEIGHTS, _WEIGHTS).map(lambda ends: (ends[0], ends[0] + abs(ends[1])))
    return st.fixed_dictionaries(dict.fromkeys(_listed(variables), intervals)).map(box)


def nets(
    *, inputs: int | None = None, outputs: int = 1, max_depth: int = 3, max_width: int = 3
) -> st.SearchStrategy[Net]:
    """Nets with small rational weights, and one to three inputs unless `inputs` says how many."""
    n_inputs = st.integers(1, 3) if inputs is None else st.just(whole(inputs, "inputs", least=1))
    widths = st.lists(
        st.integers(1, whole(max_width, "max_width", least=1)), max_size=whole(max_depth, "max_depth")
    )
    return _nets(n_inputs, widths, whole(outputs, "outputs", least=1))


def expressions(variables: Iterable[Variable], *, max_kinks: int = 4) -> st.SearchStrategy[Expr]:
    """Piecewise-linear expressions that use relu, abs, maximum or minimum up to `max_kinks` times."""
    names = _listed(variables)
    if not names:
        raise ValueError('give at least one variable, as in expressions(en.variables("x y"))')
    return _expressions(names, whole(max_kinks, "max_kinks"))


def claims(variables: Iterable[Variable], *, max_kinks: int = 2) -> st.SearchStrategy[Claim]:
    """Comparisons of piecewise-linear expressions with constants, alone or joined. They may well be false."""
    comparisons = st.builds(
        lambda left, relation, right: relation(left, right),
        expressions(variables, max_kinks=max_kinks),
        st.sampled_from([operator.le, operator.lt, operator.ge, operator.gt, operator.eq]),
        _WEIGHTS,
    )
    return st.recursive(
        comparisons,
        lambda parts: st.one_of(
            parts.map(operator.invert),
            *(st.builds(join, parts, parts) for join in (operator.and_, operator.or_, implies)),
        ),
        max_leaves=3,
    )


@st.composite
def _nets(
    draw: st.DrawFn, inputs: st.SearchStrategy[int], widths: st.SearchStrategy[list[int]], outputs: int
) -> Net:
    layers, before = [], draw(inputs)
    for width in [*draw(widths), outputs]:
        weights = [[draw(_WEIGHTS) for _ in range(before)] for _ in range(width)]
        layers.append((weights, [draw(_WEIGHTS) for _ in range(width)]))
        before = width
    return Net.from_layers(layers)


@st.composite
def _expressions(draw: st.DrawFn, names: Sequence[Variable], max_kinks: int) -> Expr:
    parts: list[Expr] = list(names)

    def combination() -> Expr:
        chosen = draw(st.lists(st.integers(0, len(parts) - 1), max_size=3))
        terms = [(draw(_WEIGHTS), parts[index]) for index in [-1, *chosen]]
        return affine(terms, draw(_WEIGHTS))

    for _ in range(draw(st.integers(0, max_kinks))):
        kink: Any = draw(st.sampled_from([relu, abs, maximum, minimum]))
        parts.append(as_expr(kink(*[combination() for _ in range(1 if kink in (relu, abs) else 2)])))
    return combination()


def _listed(variables: Iterable[Variable]) -> list[Variable]:
    names = list(variables) if isinstance(variables, Iterable) else [variables]
    if not all(isinstance(name, Variable) for name in names):
        raise TypeError(f'expected variables, as from en.variables("x y"), got {variables!r:.60}')
    return names


def _holds(condition: Claim, point: dict[Variable, Fraction]) -> bool:
    try:
        return bool(graph.evaluate([condition], point)[0])
    except NonPositiveDivisor:
        return False
