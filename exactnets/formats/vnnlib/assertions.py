"""The meaning of an assertion, over the reals."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise

from exactnets.core.numbers import Q
from exactnets.formats.vnnlib.query import OPPOSITE, Condition, compare, join
from exactnets.formats.vnnlib.syntax import Form, Source

MAX_BITS = 40_000
_SHORT = 100
"""A number of fewer characters is within MAX_BITS, whatever exponent it may have."""

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_COMPARISONS = {
    "<=": "<=",
    "<": "<",
    ">=": ">=",
    ">": ">",
    "=": "==",
    "==": "==",
    "!=": "!=",
    "distinct": "!=",
}
_CONSTANT = ""
_ONE = Fraction(1)

Linear = dict[str, Fraction]
"""A weight for each variable, and the constant term under `_CONSTANT`."""


class Assertions:
    def __init__(self, source: Source, resolve: Callable[[Form], str], tick: Callable[[], None]) -> None:
        self._source, self._resolve, self._tick = source, resolve, tick
        self._numbers: dict[str, Fraction] = {}

    def condition(self, form: Form, *, negated: bool = False) -> Condition:
        if not negated and (end := self._end(form)):
            return end

        def signed(word: str) -> str:
            return OPPOSITE[word] if negated else word

        if form.head in ("and", "or"):
            parts = self._operands(form, 1)
            return join(signed(form.head), [self.condition(part, negated=negated) for part in parts])
        if form.head == "not":
            return self.condition(self._operands(form, 1, exactly=True)[0], negated=not negated)
        if form.head == "=>":
            premise, consequence = self._operands(form, 2, exactly=True)
            either = (
                self.condition(premise, negated=not negated),
                self.condition(consequence, negated=negated),
            )
            return join(signed("or"), either)
        if form.head not in _COMPARISONS:
            raise self._source.error(
                form.position, f"expected a comparison, and, or, not or =>, but found {form}"
            )
        relation, links = _COMPARISONS[form.head], []
        # SMT-LIB reads (<= a b c) as a chain.
        for left, right in pairwise(map(self._term, self._operands(form, 2, exactly=relation == "!="))):
            gap = self._sum(form, [(_ONE, left), (-_ONE, right)])
            bound = -gap.pop(_CONSTANT, Fraction(0))
            links.append(compare(gap, signed(relation), bound))
        return join(signed("and"), links)

    def _end(self, form: Form) -> Condition | None:
        """A short cut for a variable against a short number, which is nearly all of a query about an image."""
        if len(form.items) != 3:
            return None
        head, name, number = form.items
        is_short_number = 0 < len(number.word) < _SHORT and not number.word[0].isalpha()
        if head.word not in _COMPARISONS or not name.word[:1].isalpha() or not is_short_number:
            return None
        self._tick()
        return compare({self._resolve(name): _ONE}, _COMPARISONS[head.word], self._number(number))

    def _term(self, form: Form) -> Linear:
        self._tick()
        if form.word:
            if form.word[0].isalpha():
                return {self._resolve(form): _ONE}
            return {_CONSTANT: self._number(form)}
        if form.head not in ("+", "-", "*", "/"):
            raise self._source.error(
                form.position, f"expected a number, a variable, +, -, * or /, but found {form}"
            )
        first, *rest = map(self._term, self._operands(form, 2 if form.head == "/" else 1))
        if form.head == "-" and not rest:
            return self._sum(form, [(-_ONE, first)])
        if form.head in "+-":
            sign = _ONE if form.head == "+" else -_ONE
            return self._sum(form, [(_ONE, first), *((sign, term) for term in rest)])
        for factor in rest:
            if form.head == "*" and _varies(factor):
                first, factor = factor, first
            if _varies(factor):
                raise self._source.error(
                    form.position, "this term is not linear; state a polynomial claim with en.prove"
                )
            scale = factor[_CONSTANT]
            if form.head == "/" and not scale:
                raise self._source.error(form.position, "this term divides by zero")
            first = self._sum(form, [(1 / scale if form.head == "/" else scale, first)])
        return first

    def _number(self, form: Form) -> Fraction:
        if form.word in self._numbers:
            return self._numbers[form.word]
        if not _NUMBER.fullmatch(form.word):
            raise self._source.error(form.position, f"{form} is not a number such as -0.5 or 1e-3")
        try:
            return self._numbers.setdefault(form.word, Q(form.word))
        except ValueError as error:
            raise self._source.error(form.position, str(error)) from None

    def _sum(self, form: Form, terms: list[tuple[Fraction, Linear]]) -> Linear:
        total: Linear = {}
        for scale, term in terms:
            self._tick()
            for name, weight in term.items():
                scaled = weight if scale is _ONE else scale * weight
                total[name] = value = total[name] + scaled if name in total else scaled
                if max(value.numerator.bit_length(), value.denominator.bit_length()) > MAX_BITS:
                    raise self._source.error(
                        form.position, f"a number is past the limit of {MAX_BITS:,} bits"
                    )
        return total

    def _operands(self, form: Form, least: int, *, exactly: bool = False) -> Sequence[Form]:
        given = form.items[1:]
        if len(given) < least or (exactly and len(given) > least):
            wanted = f"{'' if exactly else 'at least '}{least} operand{'s' * (least > 1)}"
            raise self._source.error(form.position, f"{form.head} takes {wanted}, but has {len(given)}")
        return given


def _varies(term: Linear) -> bool:
    return term.keys() != {_CONSTANT}
