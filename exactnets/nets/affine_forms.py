"""Affine forms over numbered sources, which are a net's inputs and units: the entries of a traced tensor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

ZERO, ONE = Fraction(0), Fraction(1)
# flint does a whole matrix product in the time that Fractions take for a few operations on each entry.
_FLINT_GAIN = 4


class Form:
    """offset + the sum of weight * source. Forms are never changed, so they may share their `terms`."""

    __slots__ = ("offset", "terms")

    def __init__(self, terms: dict[int, Fraction], offset: Fraction = ZERO) -> None:
        self.terms, self.offset = terms, offset

    def __add__(self, other: Form | Fraction) -> Form:
        if isinstance(other, Form):
            return total((self, other))
        return Form(self.terms, self.offset + other)

    def __mul__(self, factor: Fraction) -> Form:
        if factor == 1:
            return self
        terms = {source: weight * factor for source, weight in self.terms.items()} if factor else {}
        return Form(terms, self.offset * factor)

    __radd__, __rmul__ = __add__, __mul__


def total(forms: Iterable[Form]) -> Form:
    terms: dict[int, Fraction] = {}
    offset = ZERO
    for form in forms:
        if form.offset:
            offset += form.offset
        for source, weight in form.terms.items():
            terms[source] = terms[source] + weight if source in terms else weight
    return Form({source: weight for source, weight in terms.items() if weight}, offset)


def combine(rows: Sequence[tuple[list[int], list[Fraction]]], forms: Sequence[Form]) -> list[Form]:
    """A matrix times a vector of forms. A row is its non-zero columns and their weights."""
    sizes = [len(form.terms) for form in forms]
    sources = [source for form in forms for source in form.terms]
    distinct = list(dict.fromkeys(sources))
    if len(distinct) == len(forms) and all(
        not form.offset and list(form.terms.values()) == [ONE] for form in forms
    ):
        # The usual case, a layer fed by a layer, needs no arithmetic.
        return [Form(dict(zip([sources[c] for c in columns], w, strict=True))) for columns, w in rows]
    work = sum(sizes[column] for columns, _ in rows for column in columns)
    if work > _FLINT_GAIN * (len(rows) * (len(forms) + len(distinct)) + len(forms) * len(distinct)):
        return _dense_product(rows, forms, distinct)
    return [total(forms[c] * weight for c, weight in zip(*row, strict=True)) for row in rows]


def _dense_product(
    rows: Sequence[tuple[list[int], list[Fraction]]], forms: Sequence[Form], sources: list[int]
) -> list[Form]:
    from flint import fmpq_mat

    from exactnets.core.algebraic import to_fmpq, to_fraction

    def matrix(entries: list[Iterable[tuple[int, Fraction]]], width: int) -> Any:
        result = fmpq_mat(len(entries), width)
        for index, row in enumerate(entries):
            for column, value in row:
                result[index, column] = to_fmpq(value)
        return result

    place = {source: column for column, source in enumerate(sources, 1)}
    left = matrix([zip(*row, strict=True) for row in rows], len(forms))
    right = matrix(
        [[(0, form.offset), *((place[s], w) for s, w in form.terms.items())] for form in forms],
        len(place) + 1,
    )
    product = ([to_fraction(entry) for entry in row] for row in (left * right).tolist())
    return [Form({s: w for s, w in zip(sources, row[1:], strict=True) if w}, row[0]) for row in product]
