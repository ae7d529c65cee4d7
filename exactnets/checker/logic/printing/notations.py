"""The two notations, side by side: plain text, and LaTeX for math mode. What an author wrote is never a command."""

import json
import re
from collections import Counter
from collections.abc import Collection
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from itertools import groupby
from typing import Any

from ...data import write_ratio
from .names import Name

BREAK = "\n"
"""Marks where a long row of LaTeX goes on in the next line."""

# Each @ is an operand, in order.
_FORMS = {
    "group": ("(@)", "(@)"),
    "single": ("(@,)", "(@,)"),
    "list": ("[@]", "[@]"),
    "then": ("@ ++ @", r"@ \frown @"),
    "at": ("@[@]", "@_{@}"),
    "slice": ("@[@:@]", "@[@ : @]"),
    "range": ("[@ for @ in @]", r"[@ \mid @ \in @]"),
    "upto": ("0..@", r"\{0, \dots, @\}"),
    "map": ("(@) -> @", r"(@) \mapsto @"),
    "length": ("len(@)", r"\mathrm{len}(@)"),
    "items": ("items(@)", r"\mathrm{items}(@)"),
    "tree": ("tree(@)", r"\mathrm{tree}(@)"),
    "relu": ("relu(@)", r"\sigma(@)"),
    "relu note": ("", r"\sigma \text{ is the ReLU}"),
    "relu in full": ("relu(@)", r"\mathrm{ReLU}(@)"),
    "abs": ("|@|", "|@|"),
    "max": ("max(@)", r"\max\{@\}"),
    "min": ("min(@)", r"\min\{@\}"),
    "clamp": ("clamp(@)", r"\mathrm{clamp}(@)"),
    "floor": ("floor(@)", r"\lfloor @\rfloor "),
    "sqrt": ("sqrt(@)", r"\sqrt{@}"),
    **{name: (f"{name}(@)", f"\\{name}(@)") for name in ("sin", "cos", "exp", "log", "tanh")},
    "atan": ("atan(@)", r"\arctan(@)"),
    "pi": ("pi", r"\pi"),
    "power": ("@^@", "@^{@}"),
    "quotient": ("@/@", r"\frac{@}{@}"),
    "total": ("sum(@ for @ in @)", r"\sum_{@ \in @} @"),
    "product of": ("prod(@ for @ in @)", r"\prod_{@ \in @} @"),
    "total upto": ("", r"\sum_{@ = 0}^{@} @"),
    "product of upto": ("", r"\prod_{@ = 0}^{@} @"),
    "integral": ("integral(@ for real @@)", r"\int_{@}"),
    "integral between": ("", r"\int_{@}^{@}"),
    "space": ("", r"\mathbb{R}^{@}"),
    "differential": ("", r" \,\mathrm{d}@"),
    "<=": ("<=", r"\le"),
    ">=": (">=", r"\ge"),
    "<": ("<", "<"),
    ">": (">", ">"),
    "==": ("==", "="),
    "!=": ("!=", r"\ne"),
    "and": ("and", r"\;\land\;"),
    "or": ("or", r"\;\lor\;"),
    "true": ("true", r"\text{true}"),
    "false": ("false", r"\text{false}"),
    "not": ("not @", r"\lnot @"),
    "implies": ("@ implies @", r"@ \implies @"),
    "every": ("for all @ in @: @", r"\forall @ \in @ \colon @"),
    "some": ("for some @ in @: @", r"\exists @ \in @ \colon @"),
    "forall": ("for all real @: @", r"\forall @ \in \mathbb{R} \colon @"),
    "=": ("@ = @", "@ = @"),
    "means": ("@ means @", r"@ :\iff @"),
    "beside": (", ", r", \quad "),
    "...": ("...", r"\dots"),
    "about": ("@ = about @ (exactly @)", r"@ \approx @ \text{ (exactly } @ \text{)}"),
    "scientific": ("@e@", r"@ \cdot 10^{@}"),
    "net": ("@ is the ReLU net @ with SHA-256 @", r"@ \text{ is the ReLU net } @"),
    "layers": (" -> ", r" \to "),
    "for all": ("for all @", r"\text{For all } @"),
    "with": ("with @", r"\text{with } @"),
    "claim": ("claim @", r"\text{we have } @"),
    "where": ("where @", r"\text{where } @"),
    "and where": ("where @", r"\phantom{\text{where }} @"),
    "sorts": ("; ", r",\; "),
    "real": ("real @", r"@ \in \mathbb{R}"),
    "integer": ("integers @", r"@ \in \mathbb{Z}"),
    "size": ("whole numbers @ >= 0", r"@ \in \mathbb{N}_{0}"),
    "sequence": ("finite sequences of reals @", r"\text{finite real sequences } @"),
    "rows": ("finite sequences of rows of reals @", r"\text{finite sequences of rows } @"),
    "function": ("functions @ of @ real(s)", r"@ \colon \mathbb{R}^{@} \to \mathbb{R}"),
}
_WORDS = (
    "relu abs max min clamp floor sqrt sin cos exp log tanh atan arctan pi len items tree sum prod true false "
    "and or not implies for all some in real means about exactly is claim with where integral"
)
_RESERVED = set(_WORDS.split())
_GREEK_WORDS = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Phi Psi Omega"
)
_GREEK = dict(zip("αβγδεζηθικλμνξρστφχψωΓΔΘΛΞΦΨΩ", _GREEK_WORDS.split(), strict=True))
# MathJax reads no commands inside \text, so these are set in math mode, where all renderers agree.
_SPECIAL = (
    {character: f"\\{character}" for character in "{}$&#%_"}
    | {"\\": r"{\backslash}", "^": r"{\wedge}", "~": r"{\sim}", "<": "{<}", ">": "{>}", "|": "{|}"}
    | {letter: f"{{\\{word}}}" for letter, word in _GREEK.items()}
)
_INDEXED = re.compile(r"([A-Za-z]+|[^\W\d_])(?:_?([0-9]+))?")
_FENCED = re.compile(r"(.*?)(\(|\||\\\{|\\lfloor |\[)@(\)|\||\\\}|\\rfloor |\])")
_WRITTEN_OUT, _LONG_DIGITS, SHOWN_DIGITS = 10**7, 15, 7


def quote(name: str) -> str:
    """An author's name in ASCII, which cannot pass for anything else."""
    if name.isidentifier() and name.isascii() and name.lower() not in _RESERVED:
        return name
    # Typesetting would run spaces together.
    return json.dumps(name).replace("  ", r" \u0020").replace("\x7f", r"\u007f")


def latex_text(words: str, font: str = "text") -> str:
    shown = "".join(c if c.isprintable() else f"[U+{ord(c):04X}]" for c in words)
    return "".join(
        "".join(map(_SPECIAL.__getitem__, run)) if is_special else f"\\{font}{{{''.join(run)}}}"
        for is_special, run in groupby(shown, _SPECIAL.__contains__)
    )


def is_long(value: Any) -> bool:
    """Whether a reader cannot tell the size of a rational at a glance."""
    return sum(len(PLAIN.integer(part)) for part in (abs(value.numerator), value.denominator)) > _LONG_DIGITS


class Notation:
    """Plain text."""

    is_latex = False
    line = 100
    """A part of more symbols than this gets a name."""

    def form(self, key: str, *operands: str) -> str:
        first, *pieces = _FORMS[key][self.is_latex].split("@")
        return first + "".join(operand + piece for operand, piece in zip(operands, pieces, strict=False))

    def text(self, words: str) -> str:
        return words

    def names(self, names: Collection[Name], indexed: Collection[Name] = ()) -> dict[Name, str]:
        return {name: self.name(name) for name in names}

    def name(self, name: Name) -> str:
        return quote(name.text) + _primes(name.primes)

    def times(self, left: str, right: str) -> str:
        return f"{left}*{right}"

    def integer(self, value: int) -> str:
        """A natural number. A long power of 2 or 10 is written as that power."""
        digits = write_ratio(value)
        if value >= _WRITTEN_OUT and value.bit_count() == 1:
            return self.form("power", "2", str(value.bit_length() - 1))
        is_round = value >= _WRITTEN_OUT and digits.rstrip("0") == "1"
        return self.form("power", "10", str(len(digits) - 1)) if is_round else digits

    def number(self, value: Fraction) -> str:
        top, bottom = self.integer(abs(value.numerator)), self.integer(value.denominator)
        return "-" * (value < 0) + (top if bottom == "1" else self.form("quotient", top, bottom))

    def decimal(self, value: Any) -> str:
        """Its first digits. Only the leading bits are converted, since that takes quadratic time."""
        context = Context(40, Emax=MAX_EMAX, Emin=MIN_EMIN)
        shift = abs(value.numerator).bit_length() - value.denominator.bit_length() - 120
        leading = (value.numerator << max(-shift, 0)) // (value.denominator << max(shift, 0))
        near = context.multiply(Decimal(leading), context.power(2, shift))
        digits, _, exponent = f"{near:.{SHOWN_DIGITS}g}".partition("e")
        return self.form("scientific", digits, str(int(exponent))) if exponent else digits


class Latex(Notation):
    is_latex = True
    line = 40

    def form(self, key: str, *operands: str) -> str:
        fenced = _FENCED.fullmatch(_FORMS[key][1])
        if fenced and re.search(r"\\(frac|left|sqrt|sum|prod|int)" + r"|\|" * (key == "abs"), operands[0]):
            return f"{fenced[1]}{{\\left{fenced[2]}{operands[0]}\\right{fenced[3]}}}"
        return super().form(key, *operands)

    def text(self, words: str) -> str:
        return latex_text(words)

    def names(self, names: Collection[Name], indexed: Collection[Name] = ()) -> dict[Name, str]:
        """x1 with a subscript, tau in Greek. Names that would look alike, or like an item, stay as typed."""
        stems = {_pretty(name.text) for name in indexed}
        pretty = {name.text: _pretty(name.text) for name in names}
        count = Counter(pretty.values())

        def shown(name: Name) -> str:
            text = pretty[name.text]
            is_item = "_" in text and text.partition("_")[0] in stems
            if not text or count[text] > 1 or is_item:
                text = f"{{{latex_text(quote(name.text), 'texttt')}}}"
            return text + _primes(name.primes, "^{(@)}")

        return {name: shown(name) for name in names}

    def times(self, left: str, right: str) -> str:
        """A dot where the two could be read as a number, a call, a longer word or other bars."""
        runs_on = right[0].isdigit() or right.startswith(r"\frac")
        is_unclear = re.match(r"\(|\{\\left\(|\\mathrm|\{\\texttt", right) or re.search(r"\|\}?$", left)
        return left + (r" \cdot " if runs_on or (is_unclear and not left.isdigit()) else " ") + right


def _primes(count: int, many: str = "'@") -> str:
    return "'" * count if count < 3 else many.replace("@", str(count))


def _pretty(name: str) -> str:
    match = _INDEXED.fullmatch(name)
    if not match or match[1].lower() in _RESERVED:
        return ""
    stem = _GREEK.get(match[1], match[1])
    if not stem.isascii():
        return ""
    stem = f"\\{stem}" if stem in _GREEK.values() else f"\\mathrm{{{stem}}}" if len(stem) > 1 else stem
    return f"{stem}_{{{match[2]}}}" if match[2] else stem


PLAIN, LATEX = Notation(), Latex()
