"""Labels for pictures. Only simple names reach matplotlib's math parser; any other stays as typed."""

from collections.abc import Sequence
from numbers import Rational
from typing import Any

from exactnets.analysis.answers import Extremum
from exactnets.checker.logic import LATEX
from exactnets.core.algebraic import approximate
from exactnets.core.encode import page_of
from exactnets.core.expr import Expr, Variable
from exactnets.display import latex_atoms as atoms
from exactnets.display.scene import Mark

_LONGEST_FORMULA = 70


def label_axes(ax: Any, axes: Sequence[Variable]) -> None:
    page, _ = page_of([], LATEX, axes)
    for name, (shown, _), label in zip(axes, page.variables, (ax.set_xlabel, ax.set_ylabel), strict=False):
        is_typed = r"\texttt" in shown
        text = "".join(filter(str.isprintable, name.name)) if is_typed else f"${shown}$"
        label(text, parse_math=not is_typed, **({"usetex": False} if is_typed else {}))


def formula_label(f: Expr, otherwise: str) -> str:
    """The formula if it is short and stands by itself. A net is just N."""
    from matplotlib.mathtext import MathTextParser

    page, _ = page_of([f], LATEX)
    (text,) = page.texts
    if r"\texttt" in text or len(page.glossary) > len(page.nets) or len(text) > _LONGEST_FORMULA:
        return otherwise
    try:
        MathTextParser("path").parse(f"${text}$")
    except ValueError:
        return otherwise
    return f"${text}$"


def mark_label(mark: Mark) -> str:
    coordinates = ", ".join(f"{{{_number(x)}}}" for x in mark.point)
    where = f"${coordinates}$" if len(mark.point) == 1 else f"$({coordinates})$"
    source = mark.source
    if source is None:
        return where
    if not isinstance(source, Extremum):
        return f"counterexample at {where}"
    word = {"supremum": ("sup", "max"), "infimum": ("inf", "min")}[source.kind][bool(source.attained)]
    if source.status == "exact":
        is_in_full = isinstance(source.value, Rational) and atoms.is_short(approximate(source.value))
        relation, value = "=" if is_in_full else r"\approx", _number(source.value)
        return f"{word}{mark.of} ${relation} {value}$ {'at' if source.attained else 'towards'} {where}"
    if source.low is None or source.high is None:
        return where
    low, high = atoms.outward(approximate(source.low), approximate(source.high), 5)
    return f"{word}{mark.of} in $[{low}, {high}]$"


def _number(value: Any) -> str:
    exact = approximate(value)
    if not atoms.is_short(exact):
        return atoms.decimal(exact, 4)
    top, bottom = map(LATEX.integer, abs(exact).as_integer_ratio())
    return ("-" if exact < 0 else "") + (top if bottom == "1" else f"{top}/{bottom}")
