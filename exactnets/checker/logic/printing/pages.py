"""Terms as text. Brackets follow the graph, and shared or long parts get names, so the text is linear in it."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from ...tensors import Bumps, Conv, Max, Net, Relu, Root
from .equations import read_all
from .notations import BREAK, PLAIN, Notation, is_long
from .reading import Reading
from .terms import FEW_VARIABLES, Term, walk

# How tightly a text binds. A sum sign of LaTeX reaches to the end of its product.
QUANTIFIER, CONNECTIVE, RELATION, SUM, SUM_SIGN, PRODUCT, POWER, ATOM = range(8)
_WORTH_A_NAME = 12
_REVERSED = {"<=": ">=", "<": ">", "==": "==", "!=": "!="}
_CLAIMS = (*_REVERSED, "and", "or", "not", "implies", "every", "some", "forall")
_SORTS = ("real", "integer", "size", "sequence", "rows")
_NOTES = {
    "reciprocal": "a quotient stands for 0 unless its divisor is positive",
    "partial": "a logarithm, a root or a fractional power stands for 0 unless its argument is positive",
    "integral": "an integral is Lebesgue's, and stands for 0 if it does not exist",
    "tree": "a tree joins the trees of the first half of its items, rounded down, and of the rest; that of none is 0",
    "slice": "a slice stops just before its second index, and items past the end of a sequence may be anything",
    "item": "at other indices, a list is the broken line through its items and zeros, and a range keeps its formula",
}


class Text(NamedTuple):
    text: str
    binds: int = ATOM
    size: int = 1


def _is_partial(term: Term) -> bool:
    is_root = term.kind == "pow" and term.data.denominator > 1
    return (is_root or term.kind == "log") and not (term.parts[0].is_number and term.parts[0].offset > 0)


class Page:
    """`texts` are the outputs of the last definition. `glossary` defines their names, and `notes` their signs."""

    def __init__(self, statement: Any, notation: Notation = PLAIN) -> None:
        reading = self._reading = Reading(statement)
        self._notation, self._form = notation, notation.form
        outputs, equations = read_all(reading)
        roots = [*outputs, *equations]
        order = walk(roots, set())
        self._letters = [reading.names.unused(letters) for letters in ("zwqyr", "PQRS", "cCKM")]
        self._counts, self._named = Counter[str](), set[Term]()
        self._texts: dict[Term, Text] = {}
        self._constants: dict[Any, str] = {}
        named = [
            *reading.names.variables,
            *reading.names.nets.values(),
            *(term for term in order if term.kind == "name"),
        ]
        indexed = {term.parts[0].data for term in order if term.kind == "at" and term.parts[0].kind == "name"}
        self._names = notation.names({term.data for term in named}, indexed)
        self._initials = {name.text[:1] for name in self._names}
        self._relu = "relu in full" if any(r"\sigma" in text for text in self._names.values()) else "relu"
        self.variables = [(self._names[term.data], term.sort) for term in reading.names.variables]
        self.nets = {index: self._names[term.data] for index, term in reading.names.nets.items()}
        self._abbreviations: list[str] = []
        uses = Counter([*(part for term in order for part in term.parts), *roots])
        at_top = Counter([*roots, *(side for equation in equations for side in equation.parts[1::2])])
        heads = {side for equation in equations for side in equation.parts[::2]}
        for term in order:
            text = self._texts[term] = self._print(term)
            is_long_part = text.size > notation.line and uses[term] > (
                term in at_top or term.kind == "arguments"
            )
            is_shared = uses[term] > 1 and text.size >= _WORTH_A_NAME and term.kind != "arguments"
            if (is_long_part or is_shared) and term not in heads and term.kind not in ("map", "upto"):
                self._abbreviate(term)
        self.texts = [self._texts[term].text for term in outputs]
        self.is_sum = [self._texts[term].binds <= SUM for term in outputs]
        self.glossary = [
            *(self._texts[equation].text for equation in equations),
            *self._abbreviations,
            *(self._net(name, Net(statement["definitions"][i], {})) for i, name in self.nets.items()),
        ]
        kinds = {term.kind for term in order}
        kinds |= {"item"} if reading.reads_any_item and kinds & {"list", "range", "slice"} else set()
        kinds |= {"partial"} if any(map(_is_partial, order)) else set()
        self.notes = [notation.text(note) for kind, note in _NOTES.items() if kind in kinds]
        self.notes += [self._form("relu note")] * (
            notation.is_latex and self._relu == "relu" and "relu" in kinds
        )

    def sorts(self, variables: Sequence[tuple[str, str]]) -> str:
        """What these variables range over."""
        groups: dict[str, list[str]] = {sort: [] for sort in _SORTS}
        for name, sort in variables:
            groups.setdefault(sort, []).append(name)
        return self._form("sorts").join(
            self._form(sort.partition("/")[0], ", ".join(names), sort.partition("/")[2])
            for sort, names in groups.items()
            if names
        )

    def where(self, lines: Sequence[str]) -> list[str]:
        return [self._form("and where" if place else "where", line) for place, line in enumerate(lines)]

    def _net(self, name: str, net: Net) -> str:
        blocks = list(zip(net.blocks, net.sizes[1:], strict=True))
        sizes = [net.sizes[0], *(size for block, size in blocks if isinstance(block, Relu)), net.sizes[-1]]
        more = [f", {block.centres.shape[0]} bumps" for block, _ in blocks if isinstance(block, Bumps)]
        for kind, one, many in ((Conv, "convolution", "convolutions"), (Max, "maximum", "maxima")):
            count = sum(isinstance(block, kind) for block in net.blocks)
            more += [f", {count} {one if count == 1 else many}"] * bool(count)
        more += [", square roots"] * any(isinstance(block, Root) for block in net.blocks)
        shape = self._form("layers").join(map(str, sizes))
        if self._notation.is_latex and len(sizes) > 8:
            shape = self._notation.text(f"of depth {len(sizes) - 2} and width {max(sizes[1:-1])}")
        return self._form("net", name, shape + self._notation.text("".join(more)), net.digest)

    def _fresh(self, letter: str) -> str:
        self._counts[letter] += 1
        name = self._reading.names.lasting(f"{letter}{self._counts[letter]}").data
        # A letter that also begins an author's name is barred, so that the two never look alike.
        is_clear = not self._notation.is_latex or letter not in self._initials
        return (
            self._notation.names([name])[name]
            if is_clear
            else f"\\bar{{{letter}}}_{{{self._counts[letter]}}}"
        )

    def _abbreviate(self, term: Term) -> None:
        """The name is followed by the bound variables that it depends on, which are the same at each use."""
        name, is_claim = self._fresh(self._letters[term.kind in _CLAIMS]), term.kind in _CLAIMS
        if len(term.free) > FEW_VARIABLES:
            name += f"({self._form('...')})"
        elif term.free:
            name += f"({', '.join(self._names[variable] for variable in sorted(v.data for v in term.free))})"
        text = self._within(self._texts[term], ATOM + 1 if term.kind == "arguments" else QUANTIFIER)
        self._named.add(term)
        self._abbreviations.append(self._form("means" if is_claim else "=", name, text))
        self._texts[term] = Text(name, ATOM, 1 + min(len(term.free), FEW_VARIABLES))

    def _number(self, value: Any) -> Text:
        """For one that is not negative. A long one gets a name, whose line gives its decimal value first."""
        if not is_long(value):
            text = self._notation.number(value)
            return Text(text, ATOM if text.isdigit() else POWER if value.denominator == 1 else PRODUCT)
        if value not in self._constants:
            name = self._constants[value] = self._fresh(self._letters[2])
            line = self._form("about", name, self._notation.decimal(value), self._notation.number(value))
            self._abbreviations.append(line)
        return Text(self._constants[value])

    def _within(self, part: Term | Text, binds: int = QUANTIFIER) -> str:
        text = part if isinstance(part, Text) else self._texts[part]
        return text.text if text.binds >= binds else self._form("group", text.text)

    def _listed(self, parts: Sequence[Term]) -> str:
        return ", ".join(map(self._within, parts))

    def _print(self, term: Term) -> Text:
        size = max(1, (term.kind != "arguments") + sum(self._texts[part].size for part in term.parts))
        text, binds = self._claim(term) if term.kind in _CLAIMS else self._value(term)
        # A row with breaks must get a name, since no bracket reaches across rows.
        return Text(text, binds, max(size, self._notation.line + 1) if BREAK in text else size)

    def _value(self, term: Term) -> tuple[str, int]:
        form, within, parts, is_latex = self._form, self._within, term.parts, self._notation.is_latex
        match term.kind:
            case "name":
                return form("items", self._names[term.data]) if term.sort == "size" else self._names[
                    term.data
                ], ATOM
            case "length" if parts[0].sort == "size":
                return self._names[parts[0].data], ATOM
            case "sum":
                return self._sum(term)
            case "product" | "reciprocal":
                return self._multiple(1, term)[:2]
            case "power":
                return self._power(self._texts[parts[0]], self._texts[parts[1]])[:2]
            case "pow" if term.data == Fraction(1, 2):
                return form("sqrt", within(parts[0])), POWER
            case "pow":
                top, bottom = map(self._notation.number, term.data.as_integer_ratio())
                exponent = Text(top if bottom == "1" else f"{top}/{bottom}", SUM)
                return self._power(self._texts[parts[0]], exponent)[:2]
            case "total" | "product of":
                over, (variable, body) = parts[0], parts[1].parts
                if not is_latex:
                    return form(term.kind, within(body), within(variable), within(over, ATOM)), ATOM
                key, end = (f"{term.kind} upto", over.parts[0]) if over.kind == "upto" else (term.kind, over)
                return form(key, within(variable), within(end), within(body, SUM_SIGN)), SUM_SIGN
            case "integral":
                return self._integral(*parts[0].parts, value=parts[1].parts[-1])
            case "upto":
                return form("upto", within(parts[0], QUANTIFIER if is_latex else PRODUCT)), ATOM
            case "slice":
                return form("slice", within(parts[0], ATOM), within(parts[1]), within(parts[2])), ATOM
            case "range":
                *own, body = parts[1].parts
                return form("range", within(body), self._listed(own), within(parts[0])), ATOM
            case "map":
                return form("map", self._listed(parts[:-1]), within(parts[-1])), QUANTIFIER
            case "then":
                return form("then", within(parts[0], ATOM), within(parts[1])), RELATION
            case "at":
                base = within(parts[0], ATOM)
                is_crowded = is_latex and (parts[0].kind != "name" or "_{" in base or "^" in base)
                base = form("group", base) if is_crowded and not base.startswith(("[", r"{\left[")) else base
                return form("at", base, self._listed(parts[1:])), ATOM
            case "applied":
                arguments = form("group", within(parts[1])) if parts[1].parts else ""
                return within(parts[0]) + arguments, ATOM
            case "arguments":
                return self._listed(parts), ATOM
            case "tuple":
                return form("single" if len(parts) == 1 else "group", self._listed(parts)), ATOM
            case "equations":
                pairs = zip(parts[::2], parts[1::2], strict=True)
                return form("beside").join(form("=", within(a), within(b)) for a, b in pairs), QUANTIFIER
        return form(self._relu if term.kind == "relu" else term.kind, self._listed(parts)), ATOM

    def _integral(self, *bound: Term, value: Term) -> tuple[str, int]:
        """The last of `bound` is the region. Its ends stand at the sign only if they are rising numbers."""
        (*own, region), form, within = bound, self._form, self._within
        is_everywhere = region.kind == "and" and not region.parts
        if not self._notation.is_latex:
            where = "" if is_everywhere else " " + form("with", within(region))
            return form("integral", within(value), self._listed(own), where), ATOM
        sign = form("integral", form("space", str(len(own))) if is_everywhere else within(region))
        if region.kind == "and" and len(own) == 1 and [part.kind for part in region.parts] == ["<=", "<="]:
            (low, first), (second, high) = (part.parts for part in region.parts)
            if first is second is own[0] and low.is_number and high.is_number and low.offset <= high.offset:
                sign = form("integral between", within(low), within(high))
        differentials = "".join(form("differential", within(variable)) for variable in own)
        return f"{sign} {within(value, SUM_SIGN)}{differentials}", SUM_SIGN

    def _power(self, base: Text, exponent: Text) -> Text:
        is_latex = self._notation.is_latex
        is_bare = is_latex or exponent.binds == ATOM or exponent.text.removeprefix("-").isalnum()
        is_raised = is_latex and ("'" in base.text or "^" in base.text) and base.text[-1] not in ")|"
        below = self._within(base, ATOM + is_raised)
        return Text(self._form("power", below, exponent.text if is_bare else f"({exponent.text})"), POWER)

    def _multiple(self, weight: Any, term: Term) -> Text:
        """weight * term, for a weight that is not negative. Each divisor keeps a line of its own."""
        is_open = term.kind == "product" and term not in self._named
        factors = list(zip(term.parts, term.data, strict=True)) if is_open else [(term, 1)]
        above: list[Text] = []
        below: list[Text] = []
        for part, power in factors:
            if part.kind == "reciprocal" and power == 1 and part not in self._named:
                below.append(self._texts[part.parts[0]])
            else:
                above.append(
                    self._texts[part] if power == 1 else self._power(self._texts[part], Text(str(power)))
                )
        if (
            is_long(weight)
            or not weight
            or (self._notation.is_latex and weight.denominator > 1 and self._is_tall(above))
        ):
            above.insert(0, self._number(weight))
        else:
            above[:0] = [self._number(weight.numerator)] * (weight.numerator != 1)
            if weight.denominator != 1:
                below[-1:] = [reduce(self._times, [self._number(weight.denominator), *below[-1:]])]
        text = reduce(self._times, above or [Text("1")])
        for divisor in below:
            if self._notation.is_latex:
                text = Text(self._form("quotient", text.text, divisor.text), PRODUCT)
            else:
                text = Text(
                    self._form("quotient", self._within(text, PRODUCT), self._within(divisor, POWER)), PRODUCT
                )
        return text

    def _is_tall(self, factors: list[Text]) -> bool:
        return any(r"\frac" in factor.text or factor.binds == SUM_SIGN for factor in factors)

    def _times(self, left: Text, right: Text) -> Text:
        text = self._notation.times(self._within(left, PRODUCT), self._within(right, SUM_SIGN))
        return Text(text, SUM_SIGN if right.binds == SUM_SIGN else PRODUCT)

    def _sum(self, term: Term) -> tuple[str, int]:
        pieces = [
            (weight < 0, self._multiple(abs(weight), part), self._texts[part].size)
            for weight, part in term.pairs
        ]
        if term.offset or not pieces:
            # 1 - x, not -x + 1.
            leads = pieces and term.offset > 0 and (pieces[0][0] or term.parts[0].kind == "total")
            pieces.insert(0 if leads else len(pieces), (term.offset < 0, self._number(abs(term.offset)), 1))
        if len(pieces) == 1 and not pieces[0][0]:
            return pieces[0][1][:2]
        signed = [
            ("-" * is_negative if not place else "- " if is_negative else "+ ")
            + self._within(text, SUM_SIGN if is_negative or (place and text.text[0] == "-") else SUM)
            for place, (is_negative, text, _) in enumerate(pieces)
        ]
        return self._wrapped(signed, [size + 2 for _, _, size in pieces]), SUM

    def _claim(self, term: Term) -> tuple[str, int]:
        form, within, parts = self._form, self._within, term.parts
        match term.kind:
            case "every" | "some":
                variable, body = parts[1].parts
                return form(term.kind, within(variable), within(parts[0], ATOM), within(body)), QUANTIFIER
            case "forall":
                return form(
                    "forall", self._listed(parts[0].parts[:-1]), within(parts[0].parts[-1])
                ), QUANTIFIER
            case "not":
                return form("not", within(parts[0], ATOM)), CONNECTIVE
            case "implies":
                return form("implies", within(parts[0], RELATION), within(parts[1], RELATION)), QUANTIFIER
            case "and" | "or":
                return self._joined(term)
        left, right = (within(part, SUM) for part in parts)
        if parts[0].is_number and not parts[1].is_number:
            return f"{right} {form(_REVERSED[term.kind])} {left}", RELATION
        return f"{left} {form(term.kind)} {right}", RELATION

    def _joined(self, term: Term) -> tuple[str, int]:
        if not term.parts:
            return self._form("true" if term.kind == "and" else "false"), ATOM
        texts: list[str] = []
        sizes: list[int] = []
        before = None
        for part in term.parts:
            is_link = term.kind == "and" and part.kind in ("<=", "<") and part not in self._named
            if is_link and before and before.parts[1] is part.parts[0]:
                low, middle, high = (self._within(side, SUM) for side in (*before.parts, part.parts[1]))
                texts[-1], before = (
                    f"{low} {self._form(before.kind)} {middle} {self._form(part.kind)} {high}",
                    None,
                )
            else:
                texts.append(self._within(part, RELATION))
                sizes.append(self._texts[part].size + 3)
                before = part if is_link else None
        words = [texts[0], *(f"{self._form(term.kind)} {text}" for text in texts[1:])]
        return self._wrapped(words, sizes), CONNECTIVE if len(texts) > 1 else RELATION

    def _wrapped(self, pieces: Sequence[str], sizes: Sequence[int]) -> str:
        line = self._notation.line
        if not self._notation.is_latex or sum(sizes) <= 3 * line // 2:
            return " ".join(pieces)
        text, filled = [], 0
        for piece, size in zip(pieces, sizes, strict=True):
            if filled and filled + size > line:
                text.append(BREAK)
                filled = 0
            text.append(piece)
            filled += size
        return " ".join(text)
