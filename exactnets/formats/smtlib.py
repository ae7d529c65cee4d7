"""Claims as SMT-LIB 2.6 scripts, for a second opinion from a solver.

The script is written from the graph itself, not from a certificate, so the two share no encoding.
"""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from urllib.parse import quote

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, as_goal
from exactnets.core.expr import Constant, Expr, Output, Product, Reciprocal, Relu, Sum, Variable
from exactnets.core.graph import Node
from exactnets.core.integers import Floor, is_whole
from exactnets.core.quantifiers import Every, ForAll
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import At, Integer, Items, Length, Range, at
from exactnets.core.smooth import Smooth
from exactnets.core.unknowns import Unknown
from exactnets.prover.result import Result
from exactnets.prover.statement import Statement

_OPERATORS = {"<=": "<=", "<": "<", "==": "=", "and": "and", "or": "or", "not": "not", "implies": "=>"}
_Loop = Fold | Every | Tree | ForAll


def to_smtlib(claim: Any, *, on: Any = None) -> str:
    """A script that is `unsat` exactly when the claim holds on the domain, and each divisor is positive there.

    `claim` may be a list of claims, or a result of `prove`. In the script the variable x is `v.x`, the size n is
    `n.n`, the integer j is `i.j`, an arbitrary function h is `f.h`, and the sequence xs is the length `n.xs` with
    the array `a.xs`. Unusual characters in names are percent-encoded. The logic is QF_LRA or QF_NRA, or ALL with
    other sorts, floors or quantifiers.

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
        lines += declared
    script = _Script(terms, statement.has_loops)
    bindings, (domain, goal) = script.bind([statement.domain.condition, statement.goal], {})
    lines += script.definitions
    lines += [f"(define-fun {name} () {sort} {body})" for name, sort, body in bindings]
    lines += [] if domain == "true" else [f"(assert {domain})"]
    logic = "ALL" if statement.has_loops else "QF_LRA" if script.is_linear else "QF_NRA"
    head = ["; unsat means that the claim holds on its domain.", f"(set-logic {logic})"]
    return "\n".join([*head, *lines, f"(assert (not {goal}))", "(check-sat)", ""])


class _Run(NamedTuple):
    """A sequence, rows or a function: its length as an Int, and its item at indices that are Reals."""

    length: str
    at: Callable[[Sequence[str]], str] = lambda indices: "0.0"


class _Script:
    """The functions that a script defines. Equal ones are shared, so that the solver sees they agree."""

    def __init__(self, symbols: Mapping[Any, Any], has_loops: bool) -> None:
        self._symbols, self._has_loops = symbols, has_loops
        self.definitions: list[str] = []
        self.is_linear = True
        self._by_text: dict[str, str] = {}
        self._by_shape: dict[Any, str] = {}

    def bind(
        self, roots: Sequence[Node], inputs: Mapping[Any, Any]
    ) -> tuple[list[tuple[str, str, str]], list[str]]:
        """A (name, sort, body) for each distinct operation under the roots, and the roots' terms."""
        terms = {**self._symbols, **inputs}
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
            case Comparison() if self._has_loops and all(map(is_whole, node.children)):
                # z3 branches without end on j < n < j + 1 unless it is stated of Ints.
                return _apply(_OPERATORS[node.relation], [f"(to_int {side})" for side in operands])
            case Comparison():
                return _apply(_OPERATORS[node.relation], operands)
            case Connective() if node.word in ("and", "or"):
                return _join(node.word, operands, "true" if node.word == "and" else "false")
            case Connective():
                return _apply(_OPERATORS[node.word], operands)
            case Length():
                return f"(to_real {operands[0].length})"
            case Integer():
                return f"(to_real {operands[0]})"
            case Floor():
                return f"(to_real (to_int {operands[0]}))"
            case At():
                return operands[0].at(operands[1:])
            case Items():
                return _listed(*([_Run("0"), *operands] if node.prefix is None else operands))
            case Range():
                # Its items were written out where they were asked for.
                return _Run(f"(ite (< 0.0 {operands[0]}) (to_int {operands[0]}) 0)")
            case Output() if _is_symbolic(node.call):
                return _apply(operands[0][0], [str(node.index), *operands[0][1:]])
            case Output():
                return operands[0]
            case Fold() | Every() | Tree() | ForAll():
                span = [] if isinstance(node, ForAll) else ["0", operands[0].length]
                call = [self._define(node), *span, *operands[len(node.children) :]]
                return call if isinstance(node, Fold) else _apply(call[0], call[1:])
            case Smooth():
                raise ValueError(
                    f"SMT-LIB has no {node.name}, so {repr(node).splitlines()[0]:.60} cannot be exported; "
                    "state the claim with a polynomial bound on it, or use en.maximize for an enclosure"
                )
        raise ValueError(f"{type(node).__name__} {node!r:.60} is not part of a claim that can be exported")

    def _define(self, node: _Loop) -> str:
        """The name of the function that runs a loop from k to n. It takes the reals that the loop is given."""
        key = type(node), node.function, tuple(map(_shape, node.children))
        if key not in self._by_shape:
            text = self._definition(node)
            if text not in self._by_text:
                self._by_text[text] = f"f{len(self._by_text) + 1}"
                self.definitions.append(text.replace("@", self._by_text[text]))
            self._by_shape[key] = self._by_text[text]
        return self._by_shape[key]

    def _definition(self, node: _Loop) -> str:
        inputs: dict[Node, str] = {}

        def local(term: str) -> Variable:
            inputs[symbol := Variable(term)] = term
            return symbol

        def abstracted(child: Node) -> Any:
            if isinstance(child, Expr):
                return local(f"p{len(inputs)}")
            return child.rebuild([abstracted(part) for part in child.children])

        def written(roots: Sequence[Node], around: Callable[[list[str]], str] = "".join) -> str:
            bindings, results = self.bind(roots, inputs)
            lets = "".join(f"\n  (let (({name} {body}))" for name, _, body in bindings)
            return f"{lets}\n  {around(results)}{')' * len(bindings)}"

        given, apply = list(map(abstracted, node.children)), node.function.apply
        words = list(inputs.values())
        reals = "".join(f" ({word} Real)" for word in words)
        if isinstance(node, ForAll):
            own = [local(f"s{i}") for i in range(len(node.function.inputs) - len(given))]
            bound = " ".join(f"({inputs[symbol]} Real)" for symbol in own)
            return f"(define-fun @ ({reals}) Bool (forall ({bound}){written(apply([*own, *given]))}))"
        item = at(given[0], [local("(to_real k)")])
        if isinstance(node, Every):
            return (
                f"(define-fun @ ((first Int) (n Int){reals}) Bool (forall ((k Int))"
                f" (=> (and (<= first k) (< k n)){written(apply([item, *given[1:]]))})))"
            )
        if isinstance(node, Tree):
            middle = "(+ k (div (- n k) 2))"
            halves = [local(_apply("@", [*span, *words])) for span in (["k", middle], [middle, "n"])]
            return (
                f"(define-fun-rec @ ((k Int) (n Int){reals}) Real (ite (<= n k) 0.0"
                f" (ite (= n (+ k 1)){written([item])}{written(apply([*halves, *given[1:]]))})))"
            )
        # A tail call keeps the step's ReLUs out of the cases that the solver unfolds.
        _, start, captured = node.parts(given)
        states = [inputs[state] for state in start]
        first = words.index(states[0])
        chosen = "".join(f"(ite (= part {index}) {word} " for index, word in enumerate(states[:-1]))
        step = written(
            apply([*start, item, *captured]),
            lambda new: _apply("@", ["part (+ k 1) n", *words[:first], *new, *words[first + len(new) :]]),
        )
        return (
            f"(define-fun-rec @ ((part Int) (k Int) (n Int){reals}) Real\n"
            f"  (ite (<= n k) {chosen}{states[-1]}{')' * (len(states) - 1)}{step}))"
        )


def _reals(children: Sequence[Node]) -> list[Node]:
    """The expressions among these, and in their lists and ranges. Other symbols are constants of the script."""
    return [
        real
        for child in children
        for real in ([child] if isinstance(child, Expr) else _reals(child.children))
    ]


def _shape(node: Node) -> Any:
    """All of a loop's operand but its reals."""
    if isinstance(node, Expr | Unknown):
        return None if isinstance(node, Expr) else node
    return getattr(node, "function", None), tuple(map(_shape, node.children))


def _listed(prefix: _Run, *items: str) -> _Run:
    def item(indices: Sequence[str]) -> str:
        place = f"(- (to_int {indices[0]}) {prefix.length})"
        cases = "".join(f"(ite (= {place} {index}) {term} " for index, term in enumerate(items))
        return f"{cases}{prefix.at(indices)}{')' * len(items)}"

    return _Run(f"(+ {prefix.length} {len(items)})", item)


def _is_symbolic(call: Node) -> bool:
    return isinstance(call, Fold) and not isinstance(call.children[0], Items)


def _operands(node: Node) -> Sequence[Node]:
    """Nets and known steps are written out; what runs for an unknown length stays whole."""
    if isinstance(node, _Loop):
        return [*node.children, *_reals(node.children)]
    return node.inlined() if isinstance(node, Output) and not _is_symbolic(node.call) else node.children


def _declare(symbol: Any, name: str) -> tuple[Any, list[str]]:
    """The term that stands for a symbol, and the lines that declare it."""
    if symbol.sort in ("real", "integer"):
        word, sort = (f"v.{name}", "Real") if symbol.sort == "real" else (f"i.{name}", "Int")
        return word, [f"(declare-const {word} {sort})"]
    if not symbol.has_length:
        run = _Run("0", lambda arguments: _apply(f"f.{name}", arguments))
        return run, [f"(declare-fun f.{name} ({' '.join(['Real'] * symbol.rank)}) Real)"]
    lines = [f"(declare-const n.{name} Int)", f"(assert (<= 0 n.{name}))"]
    if symbol.sort == "size":
        return _Run(f"n.{name}"), lines

    def item(indices: Sequence[str]) -> str:
        return f"{'(select ' * len(indices)}a.{name}{''.join(f' (to_int {index}))' for index in indices)}"

    sort = f"{'(Array Int ' * symbol.rank}Real{')' * symbol.rank}"
    return _Run(f"n.{name}", item), [*lines, f"(declare-const a.{name} {sort})"]


def _literal(value: Fraction) -> str:
    # str() refuses integers of over 4,300 digits.
    top, bottom = (f"{Decimal(part):f}.0" for part in abs(value).as_integer_ratio())
    size = top if value.denominator == 1 else f"(/ {top} {bottom})"
    return f"(- {size})" if value < 0 else size


def _apply(operator: str, operands: Sequence[str]) -> str:
    return f"({operator} {' '.join(operands)})" if operands else operator


def _join(operator: str, operands: Sequence[str], neutral: str) -> str:
    """The standard wants two operands or more."""
    return _apply(operator, operands) if len(operands) > 1 else operands[0] if operands else neutral
