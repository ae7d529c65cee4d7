"""Claims as SMT-LIB 2.6 scripts, for a second opinion from a solver.

The script is written from the graph itself, not from a certificate, so the two share no encoding.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from urllib.parse import quote

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, as_goal
from exactnets.core.expr import Constant, Output, Product, Reciprocal, Relu, Sum
from exactnets.core.graph import Node
from exactnets.core.quantifiers import Every
from exactnets.core.recurrence import Fold
from exactnets.core.sequences import Items, Length, Unknown
from exactnets.core.smooth import Smooth
from exactnets.core.tracing import Function
from exactnets.prover.result import Result
from exactnets.prover.statement import Statement

_OPERATORS = {"<=": "<=", "<": "<", "==": "=", "and": "and", "or": "or", "not": "not", "implies": "=>"}
_ARRAY = "(Array Int Real)"


def to_smtlib(claim: Any, *, on: Any = None) -> str:
    """A script that is `unsat` exactly when the claim holds on the domain, and each divisor is positive there.

    `claim` may be a list of claims, or a result of `prove`. The variable x is `v.x` in the script.

    >>> from exactnets import variable
    >>> print(to_smtlib(variable("x") <= 1))
    ; unsat means that the claim holds on its domain.
    (set-logic QF_LRA)
    (declare-const v.x Real)
    (define-fun t1 () Bool (<= v.x 1.0))
    (assert (not t1))
    (check-sat)
    <BLANKLINE>
    """
    if isinstance(claim, Result) and on is not None:
        raise TypeError("a result has its own domain; leave out on=")
    statement = claim.statement if isinstance(claim, Result) else Statement(as_goal(claim), on)
    lines, terms = [], {}
    for symbol in statement.symbols:
        # Quoting is not enough: |and| is `and`, and no symbol may hold | or a backslash.
        name = quote(symbol.name, safe="", errors="surrogatepass")
        terms[symbol], declared = _declare(symbol, name)
        lines += [f"(declare-const {word} {sort})" for word, sort in declared]
        if isinstance(symbol, Unknown):
            lines.append(f"(assert (<= 0 {terms[symbol].length}))")
    script = _Script()
    bindings, (domain, goal) = script.bind([statement.domain.condition, statement.goal], terms)
    lines += script.definitions
    lines += [f"(define-fun {name} () {sort} {body})" for name, sort, body in bindings]
    lines += [] if domain == "true" else [f"(assert {domain})"]
    logic = "ALL" if statement.unknowns else "QF_LRA" if script.is_linear else "QF_NRA"
    head = ["; unsat means that the claim holds on its domain.", f"(set-logic {logic})"]
    return "\n".join([*head, *lines, f"(assert (not {goal}))", "(check-sat)", ""])


class _Run(NamedTuple):
    """A sequence is its length and an array, read from index 0. A size has no array."""

    length: str
    array: str | None


class _Script:
    """The functions that a script defines. Equal ones are shared, so that the solver sees they agree."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.is_linear = True
        self._by_text: dict[str, str] = {}
        self._by_function: dict[tuple[Function, bool], str] = {}

    def bind(
        self, roots: Sequence[Node], inputs: Mapping[Any, Any]
    ) -> tuple[list[tuple[str, str, str]], list[str]]:
        """A (name, sort, body) for each distinct operation under the roots, and the roots' terms."""
        terms = dict(inputs)
        names: dict[tuple[str, str], str] = {}
        for node in graph.walk(roots, _operands):
            if node not in terms:
                term = self._term(node, [terms[operand] for operand in _operands(node)])
                if isinstance(term, str) and term.startswith("(") and not isinstance(node, Constant):
                    sort = "Bool" if isinstance(node, Claim) else "Real"
                    term = names.setdefault((sort, term), f"t{len(names) + 1}")
                terms[node] = term
        return [(name, *key) for key, name in names.items()], [terms[root] for root in roots]

    def _term(self, node: Node, operands: list[Any]) -> Any:
        match node:
            case Constant():
                return _literal(node.value)
            case Sum():
                pairs = zip(node.weights, operands, strict=True)
                parts = [term if weight == 1 else f"(* {_literal(weight)} {term})" for weight, term in pairs]
                return _join("+", parts + [_literal(node.offset)] * bool(node.offset), "0.0")
            case Relu():
                return f"(ite (< 0.0 {operands[0]}) {operands[0]} 0.0)"
            case Product() | Reciprocal():
                self.is_linear = False
                return _apply("*", operands) if isinstance(node, Product) else f"(/ 1.0 {operands[0]})"
            case Comparison():
                return _apply(_OPERATORS[node.relation], operands)
            case Connective() if node.word in ("and", "or"):
                return _join(node.word, operands, "true" if node.word == "and" else "false")
            case Connective():
                return _apply(_OPERATORS[node.word], operands)
            case Length():
                return f"(to_real {operands[0].length})"
            case Output() if _is_symbolic(node.call):
                return _apply(operands[0][0], [str(node.index), "0", *operands[0][1:]])
            case Output():
                return operands[0]
            case Fold() | Every():
                function = node.function
                words = [word for term in operands for word in ([term] if isinstance(term, str) else term)]
                call = [self._define(function, node), *filter(None, words)]
                return call if isinstance(node, Fold) else _apply(call[0], call[1:])
            case Smooth():
                raise ValueError(
                    f"SMT-LIB has no {node.name}, so {node!r:.60} cannot be exported; "
                    "state the claim with a polynomial bound on it, or use en.maximize for an enclosure"
                )
        raise ValueError(f"{type(node).__name__} {node!r:.60} is not part of a claim that can be exported")

    def _define(self, function: Function, user: Fold | Every) -> str:
        """The name of the function that runs a step, or tests a condition, over a run of unknown length."""
        run: Any = user.children[0]
        key = function, run.sort == "sequence"
        if key in self._by_function:
            return self._by_function[key]
        n_states = len(function.results) if isinstance(user, Fold) else 0
        own, parameters = _declare(run, "run")
        run_words = [word for word, _ in parameters]
        terms = {function.inputs[n_states]: f"(select {own.array} k)" if own.array else "0.0"}
        for position, symbol in enumerate(function.inputs):
            if position != n_states:
                terms[symbol], declared = _declare(symbol, f"p{position}")
                parameters += declared
        bindings, results = self.bind(function.results, terms)
        signature = " ".join(f"({word} {sort})" for word, sort in parameters)
        lets = "".join(f"\n  (let (({name} {body}))" for name, _, body in bindings)
        closing = ")" * len(bindings)
        if isinstance(user, Every):
            text = (
                f"(define-fun @ ({signature}) Bool (forall ((k Int))"
                f" (=> (and (<= 0 k) (< k {own.length})){lets} {results[0]}{closing})))"
            )
        else:
            # A tail call keeps the step's ReLUs out of the cases that the solver unfolds.
            words = [word for word, _ in parameters[len(run_words) :]]
            chosen = "".join(f"(ite (= part {index}) {words[index]} " for index in range(n_states - 1))
            again = _apply("@", ["part", "(+ k 1)", *run_words, *results, *words[n_states:]])
            text = (
                f"(define-fun-rec @ ((part Int) (k Int) {signature}) Real\n"
                f"  (ite (<= {own.length} k) {chosen}{words[n_states - 1]}{')' * (n_states - 1)}"
                f"{lets}\n  {again}{closing}))"
            )
        if text not in self._by_text:
            self._by_text[text] = f"f{len(self._by_text) + 1}"
            self.definitions.append(text.replace("@", self._by_text[text]))
        self._by_function[key] = self._by_text[text]
        return self._by_text[text]


def _is_symbolic(call: Node) -> bool:
    return isinstance(call, Fold) and not isinstance(call.children[0], Items)


def _operands(node: Node) -> Sequence[Node]:
    """Nets and known steps are written out; what runs for an unknown length stays whole."""
    return node.inlined() if isinstance(node, Output) and not _is_symbolic(node.call) else node.children


def _declare(symbol: Node, name: str) -> tuple[Any, list[tuple[str, str]]]:
    """The term that stands for a symbol, and the (name, sort) of each constant in it."""
    if not isinstance(symbol, Unknown):
        return f"v.{name}", [(f"v.{name}", "Real")]
    if symbol.sort == "size":
        return _Run(f"n.{name}", None), [(f"n.{name}", "Int")]
    return _Run(f"n.{name}", f"a.{name}"), [(f"n.{name}", "Int"), (f"a.{name}", _ARRAY)]


def _literal(value: Fraction) -> str:
    # str() refuses integers of over 4,300 digits.
    top, bottom = (f"{Decimal(part):f}.0" for part in abs(value).as_integer_ratio())
    size = top if value.denominator == 1 else f"(/ {top} {bottom})"
    return f"(- {size})" if value < 0 else size


def _apply(operator: str, operands: Sequence[str]) -> str:
    return f"({operator} {' '.join(operands)})"


def _join(operator: str, operands: Sequence[str], neutral: str) -> str:
    """The standard wants two operands or more."""
    return _apply(operator, operands) if len(operands) > 1 else operands[0] if operands else neutral
