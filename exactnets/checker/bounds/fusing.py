"""The argument of each level as an affine function of earlier levels, in units of 1 / ONE."""

from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from math import floor
from typing import Any

from ..data import require
from ..logic import Poly, combine
from ..tensors import Affine, Relu, root_ends
from .layout import MAX_ENTRIES, Held, Layout, Map

BITS = 256
ONE = 1 << BITS
_ROOT_BITS = 4 * BITS


def exact_forms(layout: Layout, number: Callable[[int, int], Any]) -> tuple[list[list[Poly]], Any]:
    """The arguments of each level after the inputs, then the rows; and an error.

    A form is a polynomial whose monomials are (level, column), and () for the constant. It is exact, but for roots:
    `errors` bounds, for each value, the sum of the errors of any one of its forms' coefficients.
    """
    zero, one, widths = number(0, 1), number(1, 1), [layout.sizes[0]]
    forms: list[list[Poly]] = [[{(0, column): one} for column in range(widths[0])]]
    errors, arguments = [zero], []
    for block, size in zip(layout.blocks, layout.sizes[1:], strict=True):
        if isinstance(block, Relu | Held):
            arguments.append(block.source)
            forms.append([{(len(widths), column): one} for column in range(size)])
            widths.append(size)
            errors.append(zero)
            continue
        if isinstance(block, Affine):
            terms, error = [(source, weights.rows(number)) for source, weights in block.terms], zero
        else:
            roots = [root_ends(square, _ROOT_BITS) for square in block.squares.entries(Fraction)]
            ends = [[number(*end.as_integer_ratio()) for end in pair] for pair in roots]
            terms = [(block.source, [[(column, low)] for column, (low, _) in enumerate(ends)])]
            lengths = [sum(map(abs, form.values()), errors[block.source]) for form in forms[block.source]]
            error = max(
                [(high - low) * n for (low, high), n in zip(ends, lengths, strict=True)], default=zero
            )
        value = []
        for unit, bias in enumerate(block.bias.entries(number)):
            layout.tick()
            read = [
                (weight, forms[source][column]) for source, rows in terms for column, weight in rows[unit]
            ]
            value.append(combine([*read, (bias, {(): one})]))
        for source, rows in terms:
            if errors[source]:
                error += errors[source] * max(
                    [sum(abs(weight) for _, weight in row) for row in rows], default=0
                )
        forms.append(value)
        errors.append(error)
    arguments.append(len(layout.blocks))
    error = max(errors[source] for source in arguments)
    require(error * ONE <= 1, "a net amplifies the error of its roots too much")
    return [forms[source] for source in arguments], error


def fused(layout: Layout) -> list[Map]:
    """Entry k gives the arguments of level k, and the last gives the rows. Each number is off by under 2 / ONE."""
    maps, entries, widths = [Map({}, [])], 0, [b - a for a, b in pairwise(layout.starts)]
    for forms in exact_forms(layout, Fraction)[0]:
        read_levels = {monomial[0] for form in forms for monomial in form if monomial}
        entries += len(forms) * sum(widths[level] for level in read_levels)
        require(entries <= MAX_ENTRIES, f"a net is past the limit of {MAX_ENTRIES:,} weights")
        blocks = {
            level: [[floor(form.get((level, j), 0) * ONE) for j in range(widths[level])] for form in forms]
            for level in sorted(read_levels)
        }
        maps.append(Map(blocks, [floor(form.get((), 0) * ONE) for form in forms]))
    return maps
