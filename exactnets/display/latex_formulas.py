"""Expressions and claims in LaTeX. Shared and long parts get names, so the text is linear in the graph."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from exactnets.core import graph
from exactnets.core.graph import Node
from exactnets.display import latex_atoms as atoms
from exactnets.display.latex_terms import Reader, Term

# Sizes count printed symbols. A line of a paper holds about 45.
_WORTH_A_NAME, _LINE = 8, 40
_RELATIONS = {"<=": r"\le", "<": "<", "==": "="}
_REVERSED = {"<=": r"\ge", "<": ">", "==": "="}
_CLAIMS = ("comparison", "and", "or", "not", "implies", "every")
BREAK = "\n"
"""Marks where a long row goes on in the next line."""


class Binds(IntEnum):
    """How tightly a printed formula holds together."""

    QUANTIFIER = 0
    CONNECTIVE = 1
    RELATION = 2
    SUM = 3
    PRODUCT = 4
    POWER = 5
    ATOM = 6


class Printed(NamedTuple):
    text: str
    binds: Binds
    size: int

    def within(self, binds: Binds) -> str:
        return self.text if self.binds >= binds else _fenced(self.text)


class Formulas:
    """`texts` has one formula for each root, and `definitions` explains the names in them."""

    def __init__(self, roots: Sequence[Node], *, also: Sequence[str] = ()) -> None:
        terms = Reader().read(roots)
        order: list[Term] = graph.walk(terms)
        self.names = atoms.names([*also, *(symbol.name for symbol in graph.symbols(roots))])
        self._taken = {name.partition("_")[0] for name in self.names.values()}
        self._totals = Counter(term.kind for term in order)
        self._counts: Counter[str] = Counter()
        self._printed: dict[Term, Printed] = {}
        self.definitions: list[str] = []
        uses = Counter(part for term in order for part in term.parts)
        for term in order:
            printed = self._printed[term] = self._print(term)
            if (uses[term] > 1 and printed.size >= _WORTH_A_NAME) or (uses[term] and printed.size > _LINE):
                self._name(term)
        self.texts = [self._printed[term].text for term in terms]
        self.binds = [self._printed[term].binds for term in terms]

    def _letter(self, letter: str) -> str:
        """A letter of ours. No name of the user's is printed with a tilde."""
        return f"\\tilde{{{letter}}}" if letter in self._taken else letter

    def _fresh(self, letter: str, *, numbered: bool = True) -> str:
        self._counts[letter] += 1
        return self._letter(letter) + (f"_{{{self._counts[letter]}}}" if numbered else "")

    def _name(self, term: Term) -> None:
        is_claim = term.kind in _CLAIMS
        name = self._fresh("P" if is_claim else "z")
        if term.bound:
            name += f"({self._listed(sorted(term.bound, key=lambda argument: argument.data))})"
        self.definitions.append(" ".join([name, r":\iff" if is_claim else "=", self._printed[term].text]))
        self._printed[term] = Printed(name, Binds.ATOM, 1 + len(term.bound))

    def _argument(self, term: Term) -> str:
        letter, index = term.data
        return self._letter(letter) + (f"_{{{index}}}" if index else "")

    def _listed(self, *groups: Sequence[Term]) -> str:
        return "; ".join(
            ", ".join(self._argument(t) if t.kind == "argument" else self._printed[t].text for t in group)
            for group in groups
            if group
        )

    def _print(self, term: Term) -> Printed:
        parts = [self._printed[part] for part in term.parts]
        size = 1 if term.kind == "step" else 1 + sum(part.size for part in parts)
        if term.kind == "sum":
            return self._sum(term, parts)
        text, binds = self._claim(term, parts) if term.kind in _CLAIMS else self._value(term, parts)
        # A row with breaks must get a name, since no bracket reaches across rows.
        return Printed(text, binds, max(size, _LINE + 1) if BREAK in text else size)

    def _value(self, term: Term, parts: list[Printed]) -> tuple[str, Binds]:
        match term.kind:
            case "number":
                text = atoms.number(term.data)
                return text, Binds.ATOM if text.isdigit() else Binds.SUM if term.data < 0 else Binds.PRODUCT
            case "product":
                return _product(term.data, parts)
            case "power":
                return f"{parts[0].within(Binds.ATOM)}^{{{parts[1].text}}}", Binds.POWER
            case "smooth":
                return _smooth(term.data[0], term.data[1], parts[0])
        return self._atom(term, parts), Binds.ATOM

    def _atom(self, term: Term, parts: list[Printed]) -> str:
        match term.kind:
            case "symbol":
                return self.names[term.data[0]]
            case "argument":
                return self._argument(term)
            case "pi":
                return r"\pi"
            case "relu":
                return (r"\mathrm{ReLU}" if r"\sigma" in self._taken else r"\sigma") + _fenced(parts[0].text)
            case "abs":
                return _fenced(parts[0].text, "|", "|")
            case "max" | "min":
                return f"\\{term.kind}" + _fenced(self._listed(term.parts), r"\{", r"\}")
            case "length":
                run = term.parts[0]
                is_size = run.data[1] == "size" if run.kind == "symbol" else run.data[0] == "n"
                return parts[0].text if is_size else f"\\mathrm{{len}}({parts[0].text})"
            case "items":
                listed = _fenced(self._listed(term.parts[term.data :]), "[", "]")
                return f"{parts[0].text} \\frown {listed}" if term.data else listed
            case "output":
                return f"{_fenced(parts[0].text, '[', ']')}_{{{term.data + 1}}}"
            case "net":
                name, net = self._fresh("N", numbered=self._totals["net"] > 1), term.data
                self.definitions.append(
                    f"{name} \\text{{ is a ReLU net of depth {net.depth} and width {net.width}}}"
                )
                return name
            case "call":
                return parts[0].text + _fenced(self._listed(term.parts[1:]))
            case "step":
                return self._step(term, parts)
        states, item, _ = term.parts[0].data
        arguments = self._listed(term.parts[2 : 2 + len(states)], term.parts[2 + len(states) :])
        count = parts[1].within(Binds.PRODUCT)
        return (
            parts[0].text + (f"^{{{parts[1].text}}}" if item else f"^{{\\circ {count}}}") + _fenced(arguments)
        )

    def _step(self, term: Term, results: list[Printed]) -> str:
        name = self._fresh("F", numbered=self._totals["step"] > 1)
        states, item, captured = term.data
        value = results[0].text if len(results) == 1 else _fenced(r",\; ".join(r.text for r in results))
        self.definitions.append(f"{name}({self._listed(states + item, captured)}) = {value}")
        if item:
            s, t, w = map(self._letter, "stw")
            rest = f"; {self._listed(captured)}" if captured else ""
            self.definitions.append(
                f"{name}^{{[\\,]}}({s}{rest}) = {s}, \\quad "
                f"{name}^{{{w} \\frown [{t}]}}({s}{rest}) = {name}({name}^{{{w}}}({s}{rest}), {t}{rest})"
            )
        return name

    def _sum(self, term: Term, parts: list[Printed]) -> Printed:
        offset, *weights = term.data
        pieces = [
            (weight < 0, _multiple(abs(weight), part, bare=weight == 1), part.size + 1 + (abs(weight) != 1))
            for weight, part in zip(weights, parts, strict=True)
        ]
        if offset:
            # 1 - x, not -x + 1.
            leads = offset > 0 and weights[0] < 0
            pieces.insert(0 if leads else len(pieces), (offset < 0, atoms.number(abs(offset)), 2))
        signed = [
            (("-" if negative else "") if not index else ("- " if negative else "+ ")) + text
            for index, (negative, text, _) in enumerate(pieces)
        ]
        sizes = [size for _, _, size in pieces]
        binds = Binds.PRODUCT if len(pieces) == 1 and weights[0] > 0 else Binds.SUM
        return Printed(_wrapped(signed, sizes), binds, sum(sizes) - 1)

    def _claim(self, term: Term, parts: list[Printed]) -> tuple[str, Binds]:
        match term.kind:
            case "comparison" if term.parts[0].kind == "number" and term.parts[1].kind != "number":
                return f"{parts[1].text} {_REVERSED[term.data]} {parts[0].text}", Binds.RELATION
            case "comparison":
                return f"{parts[0].text} {_RELATIONS[term.data]} {parts[1].text}", Binds.RELATION
            case "every":
                return (
                    f"\\forall {parts[0].text} \\in {parts[1].text} \\colon {parts[2].text}",
                    Binds.QUANTIFIER,
                )
            case "not":
                return self._negation(term.parts[0])
            case "implies":
                condition, consequence = (part.within(Binds.CONNECTIVE) for part in parts)
                return f"{condition} \\implies {consequence}", Binds.QUANTIFIER
        if not parts:
            return r"\text{true}" if term.kind == "and" else r"\text{false}", Binds.ATOM
        texts: list[str] = []
        sizes: list[int] = []
        for index, (claim, part) in enumerate(zip(term.parts, parts, strict=True)):
            before = term.parts[index - 1]
            if index and term.kind == "and" and self._chains(before, claim):
                low, middle, high = (self._printed[side].text for side in (*before.parts, claim.parts[1]))
                if texts[-1] == parts[index - 1].text:
                    texts[-1] = f"{low} {_RELATIONS[before.data]} {middle} {_RELATIONS[claim.data]} {high}"
                    sizes[-1] += part.size
                    continue
            texts.append(part.within(Binds.RELATION))
            sizes.append(part.size + 3)
        word = r"\;\land\; " if term.kind == "and" else r"\;\lor\; "
        joined = _wrapped([texts[0], *(word + text for text in texts[1:])], sizes)
        return joined, Binds.CONNECTIVE if len(texts) > 1 or len(parts) == 1 else Binds.RELATION

    def _chains(self, first: Term, second: Term) -> bool:
        """Whether the two read as a <= b <= c."""
        is_open = all(self._printed[claim].binds is Binds.RELATION for claim in (first, second))
        return is_open and first.kind == second.kind == "comparison" and first.parts[1] is second.parts[0]

    def _negation(self, claim: Term) -> tuple[str, Binds]:
        printed = self._printed[claim]
        if printed.binds is not Binds.ATOM:
            if claim.kind == "comparison" and claim.data == "==":
                return r" \ne ".join(self._printed[side].text for side in claim.parts), Binds.RELATION
            if claim.kind == "every" and claim.parts[2].kind == "not":
                item, run, body = (self._printed[t].text for t in (*claim.parts[:2], *claim.parts[2].parts))
                return f"\\exists {item} \\in {run} \\colon {body}", Binds.QUANTIFIER
        return f"\\lnot {printed.within(Binds.ATOM)}", Binds.POWER


def _fenced(text: str, left: str = "(", right: str = ")") -> str:
    is_tall = any(mark in text for mark in (r"\frac", r"\left", r"\sqrt")) or (left == "|" and "|" in text)
    return f"{{\\left{left}{text}\\right{right}}}" if is_tall else f"{left}{text}{right}"


def _wrapped(pieces: Sequence[str], sizes: Sequence[int]) -> str:
    if sum(sizes) <= 3 * _LINE // 2:
        return " ".join(pieces)
    text, filled = [], 0
    for piece, size in zip(pieces, sizes, strict=True):
        if filled and filled + size > _LINE:
            text.append(BREAK)
            filled = 0
        text.append(piece)
        filled += size
    return " ".join(text)


def _juxtaposed(factors: Sequence[str]) -> str:
    text = factors[0]
    for factor in factors[1:]:
        text += (r" \cdot " if factor[0].isdigit() or factor.startswith(r"\frac") else " ") + factor
    return text


def _multiple(weight: Fraction, part: Printed, *, bare: bool) -> str:
    factor = part.within(Binds.SUM if bare and not part.text.startswith("-") else Binds.PRODUCT)
    if weight == 1:
        return factor
    if weight.numerator == 1 and part.size <= 6 and r"\frac" not in part.text:
        return f"\\frac{{{part.text}}}{{{atoms.integer(weight.denominator)}}}"
    if weight.denominator == 1 and part.binds is Binds.PRODUCT and factor.startswith(r"\frac{1}{"):
        return f"\\frac{{{atoms.number(weight)}}}" + factor.removeprefix(r"\frac{1}")
    return _juxtaposed([atoms.number(weight), factor])


def _product(powers: Sequence[int], parts: Sequence[Printed]) -> tuple[str, Binds]:
    def side(factors: list[tuple[int, Printed]]) -> str:
        if len(factors) == 1 and factors[0][0] == 1:
            return factors[0][1].text
        texts = [
            part.within(Binds.PRODUCT)
            if power == 1
            else f"{part.within(Binds.ATOM)}^{{{atoms.integer(power)}}}"
            for power, part in factors
        ]
        return _juxtaposed(texts or ["1"])

    top, bottom = (
        [(sign * power, part) for power, part in zip(powers, parts, strict=True) if sign * power > 0]
        for sign in (1, -1)
    )
    if bottom:
        return f"\\frac{{{side(top)}}}{{{side(bottom)}}}", Binds.PRODUCT
    return side(top), Binds.POWER if len(top) == 1 else Binds.PRODUCT


def _smooth(name: str, exponent: Fraction | None, argument: Printed) -> tuple[str, Binds]:
    if exponent == Fraction(1, 2):
        return f"\\sqrt{{{argument.text}}}", Binds.POWER
    if exponent is not None:
        return f"{argument.within(Binds.ATOM)}^{{{exponent}}}", Binds.POWER
    return f"\\{'arctan' if name == 'atan' else name}{_fenced(argument.text)}", Binds.POWER
