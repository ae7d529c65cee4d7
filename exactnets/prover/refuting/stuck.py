"""Where a proof stops: the conjunct, the case of the induction, and values that nothing known rules out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any

from exactnets.checker.logic import Formula, Run, combine
from exactnets.core import graph
from exactnets.core.claims import Claim, parts
from exactnets.core.recurrence import Fold, Tree
from exactnets.core.sequences import split
from exactnets.core.unknowns import Unknown
from exactnets.prover.cell_search import Offer
from exactnets.prover.induction import loops
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.refuting.models import Model, is_rational
from exactnets.prover.scheduler import within
from exactnets.prover.splitting import by_splitting
from exactnets.prover.statement import Statement, show_claim, show_point
from exactnets.runtime.budget import SECOND, Budget

_MOST_MODELS, _LONGEST_NAME = 12, 40


@dataclass(frozen=True, eq=False)
class Stuck:
    """How far the proof of an unknown result got.

    - `conjunct`: the part of the claim that was not shown.
    - `case`: in an induction, "base" or "step".
    - `subject`: the name of the size or the sequence that the induction is on.
    """

    conjunct: Claim
    case: str | None
    subject: str | None
    _lemmas: Sequence[Lemma] = field(repr=False)
    _values: dict[Any, Fraction] | None = field(repr=False)

    @cached_property
    def state(self) -> dict[str, Fraction] | None:
        """Values, by name, that meet all that is known and yet break the conjunct: at once, or after the step.

        The recurrences need not ever reach them. None if the search found neither a proof nor such values.
        """
        if self._values is None:
            return None
        return dict(zip(_names(list(self._values)), self._values.values(), strict=True))

    @property
    def progress(self) -> tuple[int, int, bool]:
        """Of several attempts, the one with the most is reported."""
        return len(self._lemmas), [None, "base", "step"].index(self.case), self._values is not None

    def __repr__(self) -> str:
        where = f"the {self.case} of the induction on {self.subject}" if self.case else "the proof"
        if self.state is None:
            return f"{where} stops at {show_claim(self.conjunct)}"
        known = "the claim holds, but this fails one step later" if self.case == "step" else "this fails"
        return f"{where} stops at {show_claim(self.conjunct)}: at {show_point(self.state)} {known}"


def advice(statement: Statement) -> str:
    """What would help where all that is known holds in a state that breaks the claim."""
    folds = [node for node in statement.nodes if isinstance(node, Fold)]
    if any(not loops.is_power(fold) and split(fold.children[0])[0] is not None for fold in folds):
        return "if the recurrence never reaches that state, prove an invariant that says so and pass it with using="
    return "if those values cannot occur together, prove a lemma that says so and pass it with using="


class Unprovable(Exception):
    """All the facts of an obligation hold in a model, so the search may as well end."""

    def __init__(self, model: Model) -> None:
        self.model = model


def watching(offer: Offer, preamble: Preamble, budget: Budget) -> Offer:
    """The offer, which also raises `Unprovable`."""
    calls, facts = count(), [*preamble.given, *preamble.learnt]

    def watched(values: dict[int, Any]) -> None:
        offer(values)
        if next(calls) < _MOST_MODELS and is_rational(values):
            budget.tick(5 * len(preamble.atoms.kinds) + sum(fact.size for fact in facts))
            if (model := Model(preamble.atoms, dict(values))).satisfies(facts):
                raise Unprovable(model)

    return watched


def locate(
    statement: Statement,
    lemmas: Sequence[Lemma],
    preamble: Preamble,
    subject: Unknown | None,
    case: str | None,
    model: Model | None,
    budget: Budget,
) -> Stuck:
    inputs, conjuncts = list(preamble.refutation.inputs), parts(statement.goal) or (statement.goal,)
    if case == "step":
        position = next(place for place, symbol in enumerate(statement.symbols) if symbol is subject)
        run: Run = inputs[position]
        inputs[position] = run._replace(count=combine([(1, run.count), (1, preamble.atoms.one)]))

    def is_shown(formula: Formula) -> bool:
        if model:
            return model.holds(formula)
        facts = [*preamble.given, *preamble.learnt, *formula.negated().conjuncts()]
        return bool(
            within(
                SECOND / 10,
                lambda: by_splitting(preamble.atoms, facts, preamble.sealed, lambda _: None, budget.tick),
                budget,
            )
        )

    formulas = preamble.values(conjuncts[:-1], inputs) if len(conjuncts) > 1 else []
    failed = next((c for c, formula in zip(conjuncts, formulas, strict=False) if not is_shown(formula)), None)
    values = _values(statement, preamble, model, subject if case == "base" else None) if model else None
    name = None if subject is None else subject.name
    return Stuck(conjuncts[-1] if failed is None else failed, case, name, lemmas, values)


def _values(
    statement: Statement, preamble: Preamble, model: Model, empty: Unknown | None
) -> dict[Any, Fraction]:
    """Those of the symbols under their names, then those of the loops under their nodes."""
    values: dict[Any, Fraction] = {}
    for atom, symbol in enumerate(statement.symbols):
        is_function, is_list = symbol.sort.startswith("function"), symbol.sort in ("sequence", "rows")
        if not is_function:
            values[symbol.name + ".length" * is_list] = Fraction(0) if symbol is empty else model.atom(atom)
        for arguments, value in sorted(model.table(atom).items()):
            listed = ", ".join(map(str, arguments))
            values[f"{symbol.name}({listed})" if is_function else f"{symbol.name}[{listed}]"] = value
    nodes = graph.walk(loops.opened([statement.domain.condition, statement.goal]))
    found = [n for n in nodes if isinstance(n, Fold | Tree) and split(n.children[0])[0] is not None]
    terms = [term for node in found for term in (node.state if isinstance(node, Fold) else [node])]
    # The same loop may have been written twice.
    polys = {str(poly): (term, poly) for term, poly in zip(terms, preamble.values(terms), strict=True)}
    return values | {term: model.value(poly) for term, poly in polys.values()}


def _names(keys: Sequence[Any]) -> list[str]:
    """An entry of a state is called as in the step's parameters, with primes where a name is taken."""

    def name(key: Any) -> str:
        if isinstance(key, str):
            return key
        fold = getattr(key, "call", None)
        own = fold.function.parameters[key.index : key.index + 1] if fold and not loops.is_power(fold) else ()
        return own[0] if own and own[0] else show_claim(key, _LONGEST_NAME)

    names, seen = [], Counter[str]()
    for plain in map(name, keys):
        names.append(plain + "'" * seen[plain])
        seen[plain] += 1
    return names
