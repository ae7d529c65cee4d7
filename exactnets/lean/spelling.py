"""Terms as Lean text. An author's name is cut down to letters, digits and underscores, so it stays a name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from itertools import count, groupby

from exactnets.lean.statement import NotExported, Term, natural, within

_ATOM, _APPLIED, _POWER, _PRODUCT, _SUM, _COMPARED, _NOT, _AND, _OR, _IMPLIES, _BINDER = (
    1024, 1023, 75, 70, 65, 50, 40, 35, 30, 25, 0,
)  # fmt: skip
_SIGNS = {"<=": "≤", "<": "<", "==": "=", "and": "∧", "or": "∨", "implies": "→"}
_KEYWORDS = frozenset(files(__package__).joinpath("keywords.txt").read_text(encoding="utf-8").split())
_LONGEST_NAME = 40


class Speller:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.names: dict[Term, str] = {}
        self._taken = {*reserved, *_KEYWORDS}
        self._uses: Counter[Term] = Counter()

    def name(self, term: Term, wanted: str) -> str:
        stem = re.sub(r"\W", "_", wanted[:_LONGEST_NAME], flags=re.ASCII)
        stem = stem if stem[:1].isalpha() else f"v{stem}"
        names = (stem + "'" * k if k < 3 else f"{stem}_{k}" for k in count())
        self._taken.add(name := next(name for name in names if name not in self._taken))
        self.names[term] = name
        return name

    def definition(self, function: Term) -> str:
        name, outer = self.name(function, function.data), set(self._taken)
        self._count(function)
        params, (body,) = self._params(function.params), function.args
        lines = [*self._lets(function), self._text(body, _BINDER, is_typed=True)]
        self._taken = outer
        return f"def {name} {params} : {body.sort} :=\n  " + "\n  ".join(lines)

    def statement(self, function: Term, conditions: Sequence[str] = ()) -> str:
        self._count(function)
        lines = [*(f"{condition} →" for condition in conditions)]
        lines += [f"∀ {self._params(function.params)},"] if function.params else []
        lines += self._lets(function)
        *given, claim = function.args[0].args
        lines += [f"{self._text(condition, _IMPLIES + 1)} →" for condition in given]
        parts = claim.args if claim.op == "and" and claim.args else [claim]
        lines.append(
            " ∧\n  ".join(self._text(part, _AND + 1 if len(parts) > 1 else _BINDER) for part in parts)
        )
        return "  " + "\n  ".join(lines)

    def _count(self, function: Term) -> None:
        self._uses = Counter(part for term in within(function, _parts) for part in _parts(term))

    def _params(self, params: Sequence[Term]) -> str:
        groups = groupby(params, lambda param: param.sort)
        return " ".join(
            f"({' '.join(self.name(p, p.data) for p in group)} : {sort})" for sort, group in groups
        )

    def _lets(self, function: Term) -> list[str]:
        """What is used more than once gets a name, unless it is about as short as one."""
        lines = []
        for term in within(function, _parts):
            is_short = term.op in ("cast", "icast", "part", "app", "count", "more") and all(
                not part.args or part.op == "cast" or part in self.names for part in term.args
            )
            if (
                term.scope is function
                and self._uses[term] > 1
                and term.args
                and not (is_short or _is_number(term))
            ):
                text = self._text(term, _BINDER, is_typed=True)
                lines.append(f"let {self.name(term, f'z{len(lines) + 1}')} : {term.sort} := {text};")
        return lines

    def _body(self, function: Term, level: int, part: Term | None = None) -> str:
        lets = self._lets(function)
        text = " ".join([*lets, self._text(part or function.args[0], _BINDER if lets else level)])
        return f"({text})" if lets and level else text

    def _text(self, term: Term, level: int, *, is_typed: bool = False) -> str:
        """A number says that it is of K, unless its place does."""
        text, own = (self.names[term], _ATOM) if term in self.names else self._spelt(term)
        if not is_typed and _is_number(term):
            return f"({text} : K)"
        return text if own >= level else f"({text})"

    def _spelt(self, term: Term) -> tuple[str, int]:
        (op, args), data, text = _shown(term), term.data, self._text
        match op:
            case "num" | "literal":
                return str(data), _ATOM
            case "sum":
                # The sign of the first term is that of all of it: -(a * b), and not (-a) * b.
                first = data[0].strip("+") + text(
                    args[0], _SUM if data[0] == "+" else _POWER + 1, is_typed=True
                )
                rest = [text(part, _PRODUCT, is_typed=True) for part in args[1:]]
                return "".join(
                    [first, *(f" {sign} {part}" for sign, part in zip(data[1:], rest, strict=True))]
                ), _SUM
            case "mul":
                return (
                    f"{text(args[0], _PRODUCT, is_typed=True)} * {text(args[1], _PRODUCT + 1, is_typed=True)}",
                    _PRODUCT,
                )
            case "div":
                return f"{text(args[0], _PRODUCT, is_typed=True)} / {data}", _PRODUCT
            case "pow":
                return f"{text(args[0], _POWER + 1)} ^ {text(args[1], _POWER + 1)}", _POWER
            case "cast" | "icast":
                is_plain = args[0].op not in ("count", "more")
                return (
                    f"({text(args[0], _BINDER) if is_plain else f'({text(args[0], _BINDER)} : Nat)'} : K)",
                    _ATOM,
                )
            case "floor":
                return f"(floor {text(args[0], _ATOM)} : K)", _ATOM
            case "more":
                return f"{text(args[0], _SUM)} + {data}", _SUM
            case "count":
                if not (plain := natural(args[0])):
                    return f"nat {text(args[0], _ATOM)}", _APPLIED
                return (
                    (f"{text(plain[0], _SUM)} + {plain[1]}", _SUM)
                    if plain[1]
                    else (text(plain[0], _ATOM), _ATOM)
                )
            case "relu" | "inv" | "abs" | "max" | "min" | "tree" | "loop":
                return " ".join([op, *(text(part, _ATOM) for part in args)]), _APPLIED
            case "app":
                own = (
                    part.args[0] if part.op == "cast" and part.args[0].op == "var" else part for part in args
                )
                return " ".join(text(part, _ATOM) for part in own), _APPLIED
            case "call":
                field = [] if any(part.sort == "K" for part in args) else ["(K := K)"]
                return " ".join([self.names[data], *field, *(text(part, _ATOM) for part in args)]), _APPLIED
            case "listed":
                items = ", ".join(text(part, _BINDER, is_typed=True) for part in args[:-1])
                return f"listed [{items}] {text(args[-1], _ATOM)}", _APPLIED
            case "tuple":
                return f"({', '.join(text(part, _BINDER) for part in args)})", _ATOM
            case "part":
                return text(args[0], _ATOM) + ".2" * data[0] + ".1" * (data[0] + 1 < data[1]), _ATOM
            case "<=" | "<" | "==":
                left = text(args[0], _COMPARED + 1, is_typed=not _is_number(args[1]))
                return f"{left} {_SIGNS[op]} {text(args[1], _COMPARED + 1, is_typed=True)}", _COMPARED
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
        used = set(within(function))
        names = [
            self.name(p, p.data) if p in used or op != "fun" else "_" for p in function.params[op in "∑∏" :]
        ]
        if op in "∑∏":
            text = f"{op} {names[0]} < {limit}, {self._body(function, _PRODUCT, function.args[0].args[1])}"
        elif op != "fun":
            bound = f"Nat, {names[0]} < {limit} →" if limit else "K,"
            text = f"∀ {' '.join(names)} : {bound} {self._body(function, _BINDER)}"
        elif function.params[-1].sort == "Nat":
            state = f"({', '.join(names[:-1])})" if len(names) > 2 else " ".join(names[:-1])
            text = f"fun {state} ({names[-1]} : Nat) => {self._body(function, _BINDER)}"
        else:
            text = f"fun ({' '.join(names)} : K) => {self._body(function, _BINDER)}"
        self._taken = outer
        return text


def _is_number(term: Term) -> bool:
    return term.op == "num" or (term.op in ("sum", "mul", "div") and all(map(_is_number, term.args)))


def _parts(term: Term) -> Sequence[Term]:
    return _shown(term)[1]


def _shown(term: Term) -> tuple[str, Sequence[Term]]:
    """It as one of the definitions of basics.lean, if it is just the body of one."""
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
    return term.op, term.args
