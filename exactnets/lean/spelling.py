"""Terms as Lean text. An author's name is cut down to letters, digits and underscores, so it stays a name.

Lean takes a bare numeral for a natural number, where 1 / 2 and 1 - 2 are 0. So every other leaf of a formula has the
type K as it stands, and a numeral says that it is of K unless such a leaf, or a declared type, is beside it.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, chain, count, groupby

from exactnets.checker import write_ratio
from exactnets.lean.statement import NotExported, Term, natural, within

_ATOM, _APPLIED, _POWER, _PRODUCT, _SUM, _COMPARED, _NOT, _AND, _OR, _IMPLIES, _BINDER = (
    1024, 1023, 75, 70, 65, 50, 40, 35, 30, 25, 0,
)  # fmt: skip
_SIGNS = {"<=": "≤", "<": "<", "==": "=", "and": "∧", "or": "∨", "implies": "→"}
_BREAKS = dict.fromkeys("→∧∨,>", 3) | dict.fromkeys("≤≥<=", 2) | dict.fromkeys("+-", 1)
_LONGEST_NAME, _WIDTH = 40, 100
_SHORT_CLAIM, _SHORT_VALUE = 48, 16
_NO_LETTER = re.compile(r"[^A-Za-z0-9α-κμ-ξπ-ω]+")
"""Lean keeps λ for itself, and the other Greek letters that are left out look like Latin ones."""


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


RESERVED = frozenset(
    [
        *_read("keywords.txt").split(),
        *re.findall(r"^(?:def|class) (\w+)", _read("basics.lean"), re.MULTILINE),
        *("K", "Nat", "Int", "True", "False", "Claim", "proved"),
    ]
)
"""Lean's keywords, the names that it reads as constants in a pattern, and those that a statement's text uses."""


class Speller:
    def __init__(self) -> None:
        self.names: dict[Term, str] = {}
        self._taken = set(RESERVED)

    def name(self, term: Term, wanted: str) -> str:
        """One that hides no other."""
        stem = _NO_LETTER.sub("_", unicodedata.normalize("NFKC", wanted))[:_LONGEST_NAME].strip("_")
        stem = f"v{stem}" if stem[:1].isdigit() else stem
        names: Iterable[str] = (stem + "'" * k if k < 3 else f"{stem}_{k}" for k in count())
        if not stem:
            names = chain("jikl" if term.sort == "Nat" else "", (f"c{k}" for k in count(1)))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        self.names[term] = name
        return name

    def definition(self, function: Term) -> str:
        name, outer = self.name(function, function.data), set(self._taken)
        self._survey(function)
        params, (body,) = self._params(function.params), function.args
        lines = [*self._lets(function), self._text(body, _BINDER, is_typed=True)]
        self._taken = outer
        return _laid_out([f"def {name} {params} : {body.sort} :="]).lstrip() + "\n" + _laid_out(lines)

    def statement(self, function: Term, conditions: Sequence[str] = ()) -> str:
        self._survey(function)
        lines = [f"{condition} →" for condition in conditions]
        lines += [f"∀ {self._params(function.params)},"] if function.params else []
        lines += self._lets(function)
        *given, claim = function.args[0].args
        lines += [f"{self._text(condition, _IMPLIES + 1)} →" for condition in given]
        *parts, last = claim.args if claim.op == "and" and claim.args else [claim]
        lines += [f"{self._text(part, _AND + 1)} ∧" for part in parts]
        return _laid_out([*lines, self._text(last, _AND + 1 if parts else _BINDER)])

    def _survey(self, function: Term) -> None:
        terms, self._numbers = list(within(function, _parts)), count(1)
        self._uses = Counter(part for term in terms for part in _parts(term))
        self._tuples = {term.args[0] for term in terms if term.op == "part"}
        self._bounded = {term.args[0] for term in terms if term.op in ("<=", "<")}

    def _params(self, params: Sequence[Term]) -> str:
        groups = groupby(params, lambda param: param.sort)
        return " ".join(
            f"({' '.join(self.name(p, p.data) for p in group)} : {sort})" for sort, group in groups
        )

    def _lets(self, function: Term) -> list[str]:
        """What is used more than once gets a name, unless it is short.

        So does each tuple of which a part is taken: Lean would learn that part's type too late for a numeral beside it.
        """
        lines = []
        for term in within(function, _parts):
            is_variable = (term.args[0] if term.op in ("cast", "icast") else term).op == "var"
            is_tuple = term in self._tuples
            if term.scope is function and (is_tuple or self._uses[term] > 1) and not is_variable:
                self.names.pop(term, None)  # A function that is itself short may be written twice.
                text = self._text(term, _BINDER, is_typed=True)
                if is_tuple or len(text) > (_SHORT_CLAIM if term.sort == "Prop" else _SHORT_VALUE):
                    lines.append(f"let {self.name(term, f'z{next(self._numbers)}')} : {term.sort} := {text};")
        return lines

    def _body(self, function: Term, level: int, part: Term | None = None) -> str:
        lets = self._lets(function)
        text = self._text(part or function.args[0], _BINDER if lets else level)
        text = "\n".join(["", *lets, text]) if lets else text
        return f"({text})" if lets and level else text

    def _is_number(self, term: Term) -> bool:
        is_arithmetic = term.op in ("num", "sum", "mul", "div") and term not in self.names
        return is_arithmetic and all(map(self._is_number, term.args))

    def _text(self, term: Term, level: int, *, is_typed: bool = False) -> str:
        """`is_typed` tells that its place says that it is of K."""
        text, own = self._spelt(term)
        if not is_typed and self._is_number(term):
            return f"({text} : K)"
        return text if own >= level else f"({text})"

    def _spelt(self, term: Term) -> tuple[str, int]:
        """Its text, and how tightly that binds."""
        if term in self.names:
            return self.names[term], _ATOM
        (op, args), data, text = _shown(term), term.data, self._text

        def typed(part: Term, level: int) -> str:
            return text(part, level, is_typed=True)

        match op:
            case "num" | "literal":
                return write_ratio(data), _ATOM
            case "sum":
                # The sign of the first term is that of all of it: -(a * b), and not (-a) * b.
                first = typed(args[0], _SUM) if data[0] == "+" else f"-{typed(args[0], _POWER + 1)}"
                rest = (
                    f"{sign} {typed(part, _PRODUCT)}" for sign, part in zip(data[1:], args[1:], strict=True)
                )
                return " ".join([first, *rest]), _SUM
            case "mul":
                return f"{typed(args[0], _PRODUCT)} * {typed(args[1], _PRODUCT + 1)}", _PRODUCT
            case "div":
                return f"{typed(args[0], _PRODUCT)} / {write_ratio(data)}", _PRODUCT
            case "pow":
                return f"{text(args[0], _POWER + 1)} ^ {text(args[1], _POWER + 1)}", _POWER
            case "cast" | "icast":
                # A cast of n + 1 would move to its leaves.
                whole, own = self._spelt(args[0])
                return (f"({whole} : K)" if own > _SUM else f"(({whole} : Nat) : K)"), _ATOM
            case "floor":
                return f"(floor {text(args[0], _ATOM)} : K)", _ATOM
            case "more":
                return f"{text(args[0], _SUM)} + {data}", _SUM
            case "count":
                if not (plain := natural(args[0])):
                    return f"nat {text(args[0], _ATOM)}", _APPLIED
                if plain[1]:
                    return f"{text(plain[0], _SUM)} + {write_ratio(plain[1])}", _SUM
                return text(plain[0], _ATOM), _ATOM
            case "tree" | "loop":
                return " ".join([op, *(text(part, _ATOM) for part in args)]), _APPLIED
            case "app":
                own_args = (a.args[0] if a.op == "cast" and a.args[0].op == "var" else a for a in args)
                return " ".join(typed(part, _ATOM) for part in own_args), _APPLIED
            case "relu" | "inv" | "abs" | "max" | "min" | "call":
                has_field = any("K" in part.sort and not self._is_number(part) for part in args)
                head = [self.names[data] if op == "call" else op]
                head += [] if any("K" in part.sort for part in args) else ["(K := K)"]
                return " ".join([*head, *(text(part, _ATOM, is_typed=has_field) for part in args)]), _APPLIED
            case "listed":
                items = ", ".join(typed(part, _BINDER) for part in args[:-1])
                return f"listed [{items}] {text(args[-1], _ATOM)}", _APPLIED
            case "whole":
                return self._spelt(args[0])
            case "tuple":
                return f"({', '.join(typed(part, _BINDER) for part in args)})", _ATOM
            case "part":
                return text(args[0], _ATOM) + ".2" * data[0] + ".1" * (data[0] + 1 < data[1]), _ATOM
            case "<=" | "<" | "==":
                (a, b), sign = args, _SIGNS[op]
                if op != "==" and self._is_number(a) and not self._is_number(b) and b not in self._bounded:
                    a, b, sign = b, a, {"≤": "≥", "<": ">"}[sign]
                left = text(a, _COMPARED + 1, is_typed=not self._is_number(b))
                return f"{left} {sign} {typed(b, _COMPARED + 1)}", _COMPARED
            case "not":
                return f"¬{text(args[0], _ATOM)}", _NOT
            case "and" | "or" | "implies":
                level = {"and": _AND, "or": _OR, "implies": _IMPLIES}[op]
                joined = f" {_SIGNS[op]} ".join(text(part, level + 1) for part in args)
                return (joined, level) if args else (str(op == "and"), _ATOM)
            case "fun" | "forall" | "every" | "∑" | "∏":
                return self._binder(op, term), _BINDER
        raise NotExported(f"a statement that reads {data} cannot be exported")

    def _binder(self, op: str, term: Term) -> str:
        function, outer = term if op == "fun" else term.args[-1], set(self._taken)
        limit = self._text(term.args[0], _COMPARED + 1) if op in ("every", "∑", "∏") else ""
        used, params = set(within(function)), function.params[op in ("∑", "∏") :]
        *firsts, last = (self.name(p, p.data) if p in used or op != "fun" else "_" for p in params)
        if op in ("∑", "∏"):
            text = f"{op} {last} < {limit}, {self._body(function, _PRODUCT, function.args[0].args[1])}"
        elif op == "every":
            # Below a numeral, the index could be taken for an element of K.
            bound = f"< {limit}," if limit.rstrip("'").isidentifier() else f": Nat, {last} < {limit} →"
            text = f"∀ {last} {bound} {self._body(function, _BINDER)}"
        elif op == "forall":
            text = f"∀ {' '.join([*firsts, last])} : K, {self._body(function, _BINDER)}"
        elif params[-1].sort == "Nat":
            state = [f"({', '.join(firsts)})"] if firsts[1:] else firsts
            index = last if last == "_" else f"({last} : Nat)"
            text = f"fun {' '.join([*state, index])} => {self._body(function, _BINDER)}"
        else:
            text = f"fun ({' '.join([*firsts, last])} : K) => {self._body(function, _BINDER)}"
        self._taken = outer
        return text


def _parts(term: Term) -> Sequence[Term]:
    return _shown(term)[1]


def _shown(term: Term) -> tuple[str, Sequence[Term]]:
    """It as one of the definitions of basics.lean, if it is just the body of one; or as the tuple that it copies."""
    if term.op == "sum" and term.data in ("++", "+-") and term.args[1].op == "relu":
        first, (z,) = term.args[0], term.args[1].args
        signs = z.data if z.op == "sum" else ""
        if (term.data, signs, first.op) == ("++", "-", "relu") and first.args[0] is z.args[0]:
            return "abs", z.args
        if signs == "+-" and first is z.args[term.data == "++"]:
            return ("max", z.args[::-1]) if term.data == "++" else ("min", z.args)
    if term.op == "loop" and term.sort == "K" and term.args[1].op == "num":
        step = term.args[2]
        (body,), state = step.args, step.params[0]
        op = {("sum", "++", 0): "∑", ("mul", None, 1): "∏"}.get((body.op, body.data, term.args[1].data))
        if op and body.args[0] is state and state not in set(within(body.args[1])):
            return op, term.args
    if term.op == "tuple":
        whole, size = term.args[0].args, len(term.args)
        if all((own.op, own.args, own.data) == ("part", whole, (k, size)) for k, own in enumerate(term.args)):
            return "whole", whole
    return term.op, term.args


def _laid_out(lines: Sequence[str]) -> str:
    """An argument must stand to the right of every `let` around it. So each `let` begins a line, left of the others."""
    laid: list[str] = []
    for line in lines:
        first, *inner = line.split("\n")
        further = 6 if inner else 4
        laid += _broken(first, 2, further)
        for own in inner:
            laid += _broken(own, 4 if own.startswith("let ") else further, further)
    return "\n".join(laid)


def _broken(text: str, indent: int, further: int) -> Iterator[str]:
    """Long lines break at a space: within few brackets, and after a sign that binds loosely."""
    start, text = 0, text.rstrip()
    while len(text) - start > (room := _WIDTH - indent):
        window = text[start : start + room]
        depths = list(accumulate((letter == "(") - (letter == ")") for letter in window))
        spaces = [k for k in range(room // 3, room) if window[k] == " "]
        cut = max(spaces, key=lambda k: (-depths[k], _BREAKS.get(window[k - 1], 0), k), default=None)
        if (end := text.find(" ", start + (room if cut is None else cut))) < 0:
            break
        yield " " * indent + text[start:end]
        start, indent = end + 1, further
    yield " " * indent + text[start:]
