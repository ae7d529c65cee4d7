"""`to_latex`: formulas, domains, nets and results as a paper would print them."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Rational
from textwrap import wrap
from typing import Any

from exactnets.analysis.answers import Enclosure, Extremum, digits_to_show
from exactnets.checker.logic import BREAK, LATEX, describe_rows
from exactnets.core.claims import Claim, as_claim, parts
from exactnets.core.domain import Domain, Interval, as_domain
from exactnets.core.encode import page_of
from exactnets.core.expr import as_expr
from exactnets.core.graph import Node
from exactnets.core.numbers import whole
from exactnets.core.sequences import Integer, Length
from exactnets.core.tracing import Function
from exactnets.display import latex_atoms as atoms
from exactnets.display.latex_nets import net_rows
from exactnets.nets.net import Net
from exactnets.prover.result import Result, Status

_PROSE_WIDTH = 80
_SORTS = ("real", "integer", "size", "sequence", "rows", "function")


def to_latex(x: Any, *, on: Any = None, max_size: int = 8, digits: int | None = 4) -> str:
    r"""LaTeX for math mode, with amsmath and amssymb, of an expression, claim, domain, net or result.

    `on` adds a domain to a claim or an expression. Matrices, nets and points with more than `max_size`
    rows, layers or entries are abbreviated. A matrix with long entries is rounded to `digits`, and
    marked so; None keeps it exact.

    Enclosures are rounded outward. The names x1 and tau become a subscript and a Greek letter; other names are set as
    text, and never as commands.

    >>> from exactnets import variables
    >>> x, tau = variables("x tau")
    >>> print(to_latex(abs(x - 1) ** 2 / tau))
    \frac{|x - 1|^{2}}{\tau}
    """
    whole(max_size, "max_size", least=3)
    if digits is not None:
        whole(digits, "digits", least=1)
    if isinstance(x, list | tuple) and x and all(isinstance(claim, Claim) for claim in x):
        x = as_claim(x)
    if on is not None and not isinstance(x, Node):
        raise TypeError(
            f"on= goes with a claim or an expression, not with a {type(x).__name__}; leave it out"
        )
    match x:
        case Net():
            return _aligned(net_rows(x, max_size=max_size, digits=digits))
        case Node():
            # A bare formula asserts nothing, so it says only what a reader would not assume.
            sorts = _SORTS if on is not None else _SORTS[1:3] if isinstance(x, Claim) else ()
            return _Page([x], as_domain(on), max_size, sorts).statement()
        case Domain():
            page = _Page([], x, max_size)
            return page.lines(page.domain or r"\text{everywhere}")
        case Result():
            return _result(x, max_size)
        case Extremum():
            return _extremum(x, max_size)
        case Enclosure():
            return _enclosure(x.low, x.high)
        case Rational() | float():
            return atoms.number(as_expr(x).at({}))
    if type(x).__module__.startswith("sympy.") and x.is_number:
        return atoms.number(x)
    raise TypeError(
        f"to_latex takes an expression, claim, domain, net, result or exact number, got {type(x).__name__}"
    )


class _Page:
    """Formulas and their domain, with one set of names."""

    def __init__(
        self, roots: Sequence[Node], domain: Domain, max_size: int, sorts: Sequence[str] = _SORTS
    ) -> None:
        self._max_size = max_size
        shown = [*roots] if domain.is_box else [*roots, domain.condition]
        self._page, symbols = page_of(shown, LATEX, domain.bounds)
        self.texts = self._page.texts
        self._names = {symbol: name for symbol, (name, _) in zip(symbols, self._page.variables, strict=True)}
        boxed = domain.bounds if domain.is_box else {}
        others = [(name, symbol.sort) for symbol, name in self._names.items() if symbol not in boxed]
        reals = self._abbreviated([name for name, sort in others if sort == "real"])
        listed = [*((name, "real") for name in reals), *(entry for entry in others if entry[1] != "real")]
        unboxed = self._page.sorts([entry for entry in listed if entry[1].partition("/")[0] in sorts])
        ranges = [text for text in (self._box(boxed), unboxed) if text]
        self.domain = r",\; ".join(ranges)
        if not domain.is_box and parts(domain.condition):
            self.domain += (r" \text{ with } " if ranges else "") + self.texts[-1]

    def operand(self, index: int) -> str:
        """A formula that can follow an operator such as max."""
        text = self.texts[index]
        return text if not self._page.is_sum[index] else f"\\bigl({text}\\bigr)"

    def statement(self, verdict: str = "", *more: str) -> str:
        rows = [verdict + self.texts[0]]
        if self.domain:
            is_short = len(rows[0] + self.domain) < 160 and BREAK not in self.domain
            rows[0] += (r" \quad" if is_short else BREAK) + f" \\text{{for }} {self.domain}"
        return self.lines(*rows, *more)

    def lines(self, *rows: str) -> str:
        return _lines([*rows, *self._page.where(self._page.glossary)])

    def point(self, point: Mapping[Any, Any]) -> str:
        shown = [
            f"{self._name(key.children[0] if isinstance(key, Length | Integer) else key)} {_value(value)}"
            for key, value in point.items()
        ]
        return r",\; ".join(self._abbreviated(shown))

    def _name(self, symbol: Any) -> str:
        return self._names[symbol]

    def _abbreviated(self, shown: list[str]) -> list[str]:
        return shown if len(shown) <= self._max_size else [*shown[:2], r"\dots", shown[-1]]

    def _box(self, bounds: Mapping[Any, Interval]) -> str:
        groups: dict[Interval, list[str]] = {}
        for name, interval in bounds.items():
            groups.setdefault(interval, []).append(self._name(name))
        shown = [
            f"{', '.join(self._abbreviated(names))} \\in {_interval(*ends)}" for ends, names in groups.items()
        ]
        return r",\; ".join(self._abbreviated(shown))


def statement_latex(statement: Any) -> str:
    """A certificate's statement, with nothing left out."""
    return _lines(describe_rows(statement, LATEX))


def _lines(rows: Sequence[str]) -> str:
    lines = [
        (r"\qquad {}" if index else "") + line.strip()
        for row in rows
        for index, line in enumerate(row.split(BREAK))
    ]
    return lines[0] if len(lines) == 1 else _aligned([f"&{line}" for line in lines])


def _value(value: Any) -> str:
    """A function's value is given in plain text, since its arguments have no names on the page."""
    return f"= {LATEX.text(repr(value))}" if isinstance(value, Function) else atoms.answer(value)


def _interval(low: Fraction | None, high: Fraction | None) -> str:
    if low is None and high is None:
        return r"\mathbb{R}"
    left = r"(-\infty" if low is None else f"[{atoms.number(low)}"
    right = r"\infty)" if high is None else f"{atoms.number(high)}]"
    is_tall = r"\frac" in left + right
    return f"\\left{left}, {right[:-1]}\\right{right[-1]}" if is_tall else f"{left}, {right}"


def _result(result: Result, max_size: int) -> str:
    claim, failed = result.statement.claim, result.failed
    page = _Page(
        [claim] if failed is None or failed is claim else [claim, failed], result.statement.domain, max_size
    )
    notes = []
    if result.status is Status.REFUTED:
        what = r"\text{it}" if failed is claim else page.texts[1]
        size = f" \\text{{ by }} {atoms.answer(result.violation, '')}" if result.violation else ""
        where = f" \\text{{ at }} {page.point(result.counterexample)}" if result.counterexample else ""
        notes = [f"{what} \\text{{ fails}}{size}{where}"]
    elif result.reason:
        notes = _prose(result.reason)
    return page.statement(f"\\textbf{{{result.status.value.capitalize()}:}}\\quad ", *notes)


def _extremum(extremum: Extremum, max_size: int) -> str:
    page = _Page([extremum.objective], extremum.domain, max_size)
    word = {"supremum": ("sup", "max"), "infimum": ("inf", "min")}[extremum.kind][bool(extremum.attained)]
    fits_below = len(page.domain) < 70 and BREAK not in page.domain
    below = f"_{{{page.domain}}}" if page.domain and fits_below else ""
    rows = [f"\\{word}{below} {page.operand(0)}"]
    if extremum.status == "unknown":
        rows = [f"{rows[0]} \\text{{ is unknown:}}", *_prose(extremum.reason or "")]
    elif extremum.status == "enclosed":
        rows[0] += f" \\in {_enclosure(extremum.low, extremum.high)}"
    else:
        rows[0] += f" {atoms.answer(extremum.value)}"
    if not fits_below:
        rows.append(f"\\text{{over }} {page.domain}")
    if extremum.status == "exact":
        how = "attained" if extremum.attained else "not attained, but approached"
        where = f"\\text{{ at }} {page.point(extremum.point)}" if extremum.point else ""
        rows.append(f"\\text{{{how}}}{where}")
    return page.lines(*rows)


def _enclosure(low: Fraction, high: Fraction) -> str:
    return "[{},\\, {}]".format(*atoms.outward(low, high, digits_to_show(low, high)))


def _prose(words: str) -> list[str]:
    return [LATEX.text(line) for line in wrap(words, _PROSE_WIDTH)]


def _aligned(rows: Sequence[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"
