"""Conflict-driven clause learning over linear arithmetic, with a proof of each clause.

The caller makes the decisions and may add clauses. A learnt clause enters the proof once, by the rule `either`, and
only if the final contradiction needs it.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from exactnets.checker.logic import Formula
from exactnets.prover.clauses import Clause, Literals
from exactnets.prover.simplex import Simplex
from exactnets.prover.steps import Branches, Proof, Terms, combination, either, node
from exactnets.runtime.budget import STEP, Tick

_GROWTH, _RESCALE = 1.05, 1e100

Lemma = tuple[Formula, Sequence[int], Callable[[], Proof]]
"""The "or" of some literals, and its refutation."""
Deduction = tuple[int, Clause]


class Learner:
    def __init__(self, facts: Iterable[Formula], tick: Tick) -> None:
        self.tick, self.literals, self.simplex = tick, Literals(), Simplex(tick)
        self.holds: list[bool] = []
        """For each literal. If neither it nor its negation holds, it is open."""
        self.activity: list[float] = []
        """For each pair of literals, how much it took part in recent conflicts."""
        self.trail: list[int] = []
        self._given = list(dict.fromkeys(map(self.literals.given, facts)))
        self._causes: dict[int, tuple[int, int, Clause | None]] = {}
        """For a literal that holds: its level, its place on the trail, and the clause that forced it."""
        self._levels: list[tuple[int, int]] = []
        self._watching: list[list[Clause]] = []
        self._about: dict[int | None, list[int]] = defaultdict(list)
        self._pending: deque[Clause] = deque()
        self._history: list[Lemma | Deduction] = []
        self._head, self._bump = 0, 1.0
        self._last: Clause | None = None
        self._adopt()
        for literal in self._given:
            if self.holds[literal ^ 1]:
                self._last = Clause([], partial(self.literals.clash, literal))
            else:
                self._assign(literal, None)

    @property
    def level(self) -> int:
        return len(self._levels)

    def is_open(self, literal: int) -> bool:
        return not (self.holds[literal] or self.holds[literal ^ 1])

    def literal(self, formula: Formula) -> int:
        literal = self.literals.of(formula)
        self._adopt()
        return literal

    def add(self, clause: Clause) -> None:
        """A clause whose refutation is short enough to be written at each use."""
        self._adopt()
        self._pending.append(clause)

    def learn(self, literals: Iterable[int], refute: Callable[[], Proof]) -> None:
        """A clause whose refutation is written once. It may rest on anything that holds at level 0."""
        kept = [literal for literal in dict.fromkeys(literals) if self._level_of(literal ^ 1) != 0]
        clause = Clause(kept, refute)
        if len(kept) > 1:
            fact, clause = self.literals.as_fact(kept)
            self._history.append((fact, kept, refute))
        self.add(clause)

    def deny(self, proof: Proof) -> None:
        """Learn from a proof that some facts of literals cannot all hold."""
        self.learn(sorted(self.literals.of(fact) ^ 1 for fact in proof.used), lambda: proof)

    def decide(self, literal: int) -> None:
        self._levels.append((len(self.trail), self.simplex.mark()))
        self._assign(literal, None)

    def abandon(self) -> None:
        """Leave this branch for good without a reason. After that there is no proof."""
        self.add(Clause([self.trail[height] ^ 1 for height, _ in self._levels], lambda: node(["abandoned"])))

    def settle(self) -> bool:
        """Deduce and learn until the simplex satisfies what holds. False if nothing can hold."""
        while self._last is None:
            is_last = not self._pending
            if conflict := self._propagate() if is_last else self._attach(self._pending.popleft()):
                self._resolve(conflict)
            elif is_last:
                return True
        return False

    def proof(self) -> Proof:
        assert self._last is not None
        return self._chain(self._history, self._last)

    def backtrack(self, level: int) -> None:
        if level < self.level:
            height, mark = self._levels[level]
            self.tick(STEP + 2 * (len(self.trail) - height))
            for literal in self.trail[height:]:
                self.holds[literal] = False
            del self.trail[height:], self._levels[level:]
            self._head = min(self._head, height)
            self.simplex.undo(mark)

    def _adopt(self) -> None:
        """Make room for new literals, and add the clauses that give them their meaning."""
        literals = self.literals
        while (even := len(self.holds)) < len(literals.formulas):
            formula = literals.formulas[even]
            self.tick(STEP + 5 * len(formula.poly))
            self.holds += [False, False]
            self._watching += [[], []]
            self.activity.append(0)
            if not formula.is_sign:
                self._pending += [literals.some_case(even ^ 1), *literals.each_part(even)]
                continue
            self._about[self.simplex.variable(formula)].append(even)
            for literal in (even,) if formula.word == "==" else (even, even ^ 1):
                if terms := self.simplex.denial(literals.formulas[literal]):
                    self._pending.append(self._clause(terms))

    def _clause(self, terms: Terms) -> Clause:
        return Clause(
            [self.literals.of(facts[0]) ^ 1 for _, facts in terms], lambda: node(combination(terms))
        )

    def _level_of(self, literal: int) -> float:
        return self._causes[literal][0] if self.holds[literal] else float("inf")

    def _assign(self, literal: int, reason: Clause | None) -> None:
        self.holds[literal] = True
        self._causes[literal] = len(self._levels), len(self.trail), reason
        self.trail.append(literal)
        if reason and not self._levels:
            self._history.append((literal, reason))

    def _attach(self, clause: Clause) -> Clause | None:
        """Go back to where the clause first forces a literal. Returns it if it fails outright."""
        self.tick(5 + len(clause.literals))
        literals = clause.literals
        literals.sort(key=lambda literal: -self._level_of(literal ^ 1))
        first, second = [*(self._level_of(literal ^ 1) for literal in literals[:2]), 0, 0][:2]
        for literal in literals[:2] if len(literals) > 1 else ():
            self._watching[literal].append(clause)
        if first == second < float("inf"):
            return clause
        if second < float("inf") and self._level_of(literals[0]) > second:
            self.backtrack(int(second))
            self._assign(literals[0], clause)
        return None

    def _propagate(self) -> Clause | None:
        while self._head < len(self.trail):
            literal = self.trail[self._head]
            self._head += 1
            if conflict := self._bound(literal) or self._visit(literal ^ 1):
                return conflict
        terms = self.simplex.solve()
        return self._clause(terms) if terms else None

    def _bound(self, literal: int) -> Clause | None:
        """Tell the simplex, and settle the other literals about the same sum."""
        formulas, simplex = self.literals.formulas, self.simplex
        if formulas[literal].word not in (">=", ">", "=="):
            return None
        mark = simplex.mark()
        if terms := simplex.add(formulas[literal]):
            return self._clause(terms)
        near = self._about[simplex.variable(formulas[literal])] if simplex.mark() > mark else []
        self.tick(8 + 3 * len(near))
        for even in filter(self.is_open, near):
            for other in (even,) if formulas[even].word == "==" else (even, even ^ 1):
                if terms := simplex.denial(formulas[other]):
                    self._assign(other ^ 1, self._clause(terms))
                    break
        return None

    def _visit(self, failed: int) -> Clause | None:
        """Each clause watches its first two literals, which are the last of them to fail."""
        holds, clauses = self.holds, self._watching[failed]
        kept = self._watching[failed] = []
        self.tick(2 + len(clauses))
        for index, clause in enumerate(clauses):
            literals = clause.literals
            other = literals[0] ^ literals[1] ^ failed
            if holds[other]:
                kept.append(clause)
                continue
            for place in range(2, len(literals)):
                if not holds[literals[place] ^ 1]:
                    self._watching[literals[place]].append(clause)
                    literals[0], literals[1], literals[place] = other, literals[place], failed
                    break
            else:
                kept.append(clause)
                if holds[other ^ 1]:
                    kept += clauses[index + 1 :]
                    return clause
                self._assign(other, clause)
        return None

    def _resolve(self, conflict: Clause) -> None:
        """Trace the conflict back until one literal of its level is left, and learn the clause of what is left."""
        causes = self._causes
        level = max((causes[literal ^ 1][0] for literal in conflict.literals), default=0)
        if not level:
            self._last = conflict
            return
        seen: set[int] = set()
        top: set[int] = set()
        chain: list[Deduction] = []
        reason = conflict
        while True:
            self.tick(10 + len(reason.literals))
            for literal in reason.literals:
                if self.holds[cause := literal ^ 1] and cause not in seen and causes[cause][0]:
                    seen.add(cause)
                    self.activity[cause >> 1] += self._bump
                    if causes[cause][0] == level:
                        top.add(cause)
            top.remove(latest := max(top, key=causes.__getitem__))
            forcing = causes[latest][2]
            if not top or forcing is None:
                break
            chain.append((latest, reason := forcing))
        kept = [latest ^ 1]
        for cause in sorted(seen):
            if causes[cause][0] < level:
                forcing = causes[cause][2]
                others = [literal ^ 1 for literal in forcing.literals if literal != cause] if forcing else []
                if forcing and all(other in seen or not causes[other][0] for other in others):
                    chain.append((cause, forcing))
                else:
                    kept.append(cause ^ 1)
        chain.sort(key=lambda deduction: causes[deduction[0]][1])
        self.backtrack(level - 1)
        self.learn(kept, partial(self._chain, chain, conflict))
        self._bump *= _GROWTH
        if self._bump > _RESCALE:
            self.activity, self._bump = [value / _RESCALE for value in self.activity], self._bump / _RESCALE

    def _chain(self, steps: Sequence[Lemma | Deduction], conflict: Clause) -> Proof:
        """Those of the steps that the conflict needs, and then the conflict."""
        proof = conflict.refutation
        needed = set(proof.used)
        branches: Branches
        for entry in reversed(steps):
            facts = self.literals.facts(entry[0]) if len(entry) == 2 else [entry[0]]
            if needed.isdisjoint(facts):
                continue
            # The facts that the rest needs are gathered here, and not once more in each step.
            rest = Proof(proof.step, proof.branches, frozenset())
            if len(entry) == 2:
                step, branches = self.literals.deduce(*entry, rest)
            else:
                denied = [fact for literal in entry[1] for fact in self.literals.facts(literal ^ 1)]
                step, branches = either(entry[0]), [(denied, entry[2]()), (facts, rest)]
            self.tick(STEP + 5 * len(branches))
            proof = node(step, branches)
            needed.difference_update(facts)
            needed |= proof.used
        return Proof(proof.step, proof.branches, frozenset(needed))
