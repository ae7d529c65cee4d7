"""A search by cuts: a rule's premise is proved in a branch of its own, at an index where it would fail."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from exactnets.checker.logic import RULES, Formula, Poly, Run, join, key
from exactnets.prover import quantifiers
from exactnets.prover.algebra import atoms_of, polys_of
from exactnets.prover.applications import counted
from exactnets.prover.lemmas import Lemma, Preamble
from exactnets.prover.scheduler import within
from exactnets.prover.splitting import by_splitting
from exactnets.prover.steps import Proof, node, then
from exactnets.prover.termwise import moves, rules
from exactnets.prover.termwise.moves import Move
from exactnets.prover.termwise.terms import Loop, Terms
from exactnets.runtime.budget import SECOND, Budget

_ROUNDS, _MOST_LOOPS, _MOST_CASES, _MOST_PLACES = 5, 16, 6, 8
_MOST_EQUALS = 500
_GOAL_SHARE = 6
"""How much more work the claim itself gets than a premise, which is only a guess."""


class Effort(NamedTuple):
    depth: int
    """How far premises nest."""
    work: float
    """What each call of the solver gets."""
    age: int
    """How old an item may be, and still call for an instance."""
    is_strict: bool


EFFORTS = (
    Effort(1, SECOND / 4, 1, True),
    Effort(2, SECOND / 4, 1, True),
    Effort(2, SECOND / 2, 1, False),
    Effort(2, 3 * SECOND, 2, False),
)


class Branch:
    """Facts to refute. `goals` are the comparisons among them that deny what is to be shown."""

    def __init__(self, facts: Sequence[Formula], signs: Sequence[Formula]) -> None:
        self.facts, self.signs = list(facts), list(signs)
        self.goals: list[Formula] = []
        self.taken: set[object] = set()
        self.tried: set[int] = set()
        """The loops that an enclosing branch has seen to."""
        self.ages: dict[int, int] = {}
        """For each atom at hand, how many instances it took to bring it."""
        self._steps: list[Callable[[Proof], Proof]] = []

    def fork(self, assumed: Sequence[Formula]) -> Branch:
        other = copy(self)
        other.goals = [sign for fact in assumed for sign in fact.signs()]
        other.facts, other.signs = [*self.facts, *assumed], [*self.signs, *other.goals]
        other.taken, other.tried, other._steps = set(self.taken), set(self.tried), []
        other.ages = dict(self.ages)
        return other

    def add(
        self, facts: Sequence[Formula], justify: Callable[[Proof], Proof], skipped: Any = None
    ) -> list[Formula]:
        """An instance or a witness does not show the sense of its own quantifier, which is `skipped`."""
        signs = [sign for fact in facts for sign in fact.signs() if atoms_of([sign.poly]) != {skipped}]
        self.facts += facts
        self.signs += signs
        self._steps.append(justify)
        return signs

    def justify(self, proof: Proof) -> Proof:
        for step in reversed(self._steps):
            proof = step(proof)
        return proof


class Search:
    def __init__(
        self, preamble: Preamble, lemma: Callable[[rules.Rule, int], tuple[int, Lemma] | None], budget: Budget
    ) -> None:
        """`lemma` proves a rule for so many loops, and gives its number among those that the proof may use."""
        self.rules, self.atoms, self.lemma, self.budget = preamble.rules, preamble.atoms, lemma, budget
        self.terms = Terms(preamble.refutation.evaluator)
        kinds = {fact: {self.atoms.kinds[a] for a in atoms_of([fact.poly])} for fact in preamble.given[:-1]}
        self._plain = [fact for fact, own in kinds.items() if own == {"variable"}]
        inputs = preamble.refutation.inputs
        self._sequences = [run for run in inputs if isinstance(run, Run) and run.count and run.rank == 1]
        induction = preamble.refutation.induction
        self._newest = atoms_of([inputs[induction[1]].count] if induction else [])
        """In the step of an induction, the index of the new item."""
        self._evident: dict[object, Any] = {}
        self._derived: set[int] = set()
        """The atoms of what rules have concluded."""
        self.effort = EFFORTS[0]

    def refute(self, branch: Branch, depth: int, cases: Sequence[Formula] = ()) -> Proof | None:
        """`depth` limits how far premises nest. If all else fails, the "or"s among the `cases` are split in turn."""
        proof = self._by_moves(branch, depth)
        for position, fact in enumerate(cases if proof is None else ()):
            if fact.word == "or" and len(fact.parts) <= _MOST_CASES:
                proof = self.by_cases(branch, fact, depth, cases[position + 1 :], branch.goals)
                break
        return proof and branch.justify(proof)

    def by_cases(
        self,
        branch: Branch,
        fact: Formula,
        depth: int,
        cases: Sequence[Formula],
        goals: Sequence[Formula] = (),
    ) -> Proof | None:
        proofs = []
        for part in fact.parts:
            own = branch.fork(part.conjuncts())
            own.goals = list(goals or own.goals)
            if not (proof := self.refute(own, depth, [*part.conjuncts(), *cases])):
                return None
            proofs.append((part.conjuncts(), proof))
        return node(["cases", fact], proofs)

    def _by_moves(self, branch: Branch, depth: int) -> Proof | None:
        failed, is_first = set[object](), depth == self.effort.depth
        while True:
            loops, at_hand = self._saturate(branch)
            new = [loop for loop in loops if loop.atom not in branch.tried]
            evident = self._untried(branch, moves.evident(self.terms, loops), failed)
            if new and sum(self._add_evident(branch, move) for move in evident):
                continue
            if proof := self._solve(branch, _GOAL_SHARE if depth == self.effort.depth else 1):
                return proof
            if is_first and (ways := list(self._only_terms(branch, new, depth))):
                return self._by_only_terms(branch, ways, depth)
            is_first = False
            others = self._untried(branch, self._moves(branch, loops, new, at_hand), failed)
            if not (depth and new and any(self._cut(branch, move, depth - 1) for move in others)):
                return None

    def _untried(self, branch: Branch, listed: Iterable[Move], tried: set[object]) -> Iterator[Move]:
        for move in listed:
            if move.name not in branch.taken and move.name not in tried:
                tried.add(move.name)
                yield move

    def _moves(self, branch: Branch, loops: list[Loop], new: list[Loop], at_hand: set[int]) -> Iterator[Move]:
        yield from moves.against(self.terms, loops, branch.goals)
        yield from moves.weighted_hypotheses(self.terms, loops, hypotheses := list(self._hypotheses(branch)))
        yield from moves.orders(self.terms, self._sequences, hypotheses)
        for loop in new:
            yield from moves.by_itself(self.terms, loop, sorted(at_hand, key=lambda a: (branch.ages[a], -a)))

    def _hypotheses(self, branch: Branch) -> Iterator[Formula]:
        """What the quantifiers that may hold say of any index."""
        for atom in sorted(atoms_of(sign.poly for sign in branch.signs if sign.word == ">")):
            if self.atoms.kinds[atom] == "every" and atom not in self._derived:
                instance: Any = self.atoms.origins[atom].instance
                signs = self.terms.at_any_index(lambda index, at=instance: at([index])).signs()[2:]  # type: ignore[misc]
                yield from (s for s in signs if s.word != "!=" and not self.terms.is_fixed(s.poly))

    def _applied(self, move: Move) -> tuple[list[Any], Formula] | None:
        if not (found := self.lemma(move.rule, len(move.loops))):
            return None
        count = counted(move.loops[0].count, self.terms.evaluator)
        values = {
            rules.COUNT.children[0]: count,
            rules.PLACE.children[0]: move.place,
            rules.CONSTANT: move.constant,
        }
        for position, loop in enumerate(move.loops):
            own = [loop.step, loop.start, *move.weights[position : position + 1]]
            values |= dict(zip(rules.symbols_of(position), own, strict=False))
        step = ["use", found[0], tuple(values[symbol] for symbol in found[1].statement.symbols)]
        return step, RULES["use"](self.rules, *step[1:])[0][0]

    def _parted(self, move: Move) -> tuple[Formula, Sequence[Formula], Any] | None:
        """The denial of the premise, the conclusion, and how to join the proofs of those two."""
        if not (applied := self._applied(move)):
            return None
        step, fact = applied
        fails, *rest = fact.parts
        holds = join("or", rest).conjuncts()

        def joined(premise: Proof, proof: Proof) -> Proof:
            if proof.used.isdisjoint(holds):
                return proof
            cases = ["cases", fact, [[0], list(range(1, len(fact.parts)))]]
            return node(step, [([fact], node(cases, [([fails], premise), (holds, proof)]))])

        return fails, holds, joined

    def _cut(self, branch: Branch, move: Move, depth: int) -> bool:
        """Add a move's conclusion if its premise is proved."""
        if not (parted := self._parted(move)):
            return False
        fails, holds, joined = parted
        own, wholes = branch.fork([fails]), {loop.atom for loop in move.loops if loop.kind}
        own.tried |= {loop.atom for loop in self.terms.around(polys_of(branch.facts))[0]}
        # What the sums add up to seldom tells of their terms.
        own.facts = [f for f in own.facts if wholes.isdisjoint(quantifiers.present(self.atoms, [f.poly]))]
        if premise := self.refute(own, depth):
            self._conclude(branch, move, holds, partial(joined, premise))
        return premise is not None

    def _add_evident(self, branch: Branch, move: Move) -> bool:
        if move.name not in self._evident:
            self._evident[move.name] = self._from_nothing(move)
        if found := self._evident[move.name]:
            self._conclude(branch, move, *found)
        return found is not None

    def _from_nothing(self, move: Move) -> Any:
        if move.rule is rules.vanishing:
            applied = self._applied(move)
            return applied and (facts := applied[1].conjuncts(), partial(then, applied[0], facts))
        if not (parted := self._parted(move)):
            return None
        fails, holds, joined = parted
        self._saturate(own := Branch(self._plain, []).fork([fails]))
        return (found := self._solve(own)) and (holds, partial(joined, own.justify(found)))

    def _conclude(self, branch: Branch, move: Move, facts: Sequence[Formula], justify: Any) -> None:
        branch.taken.add(move.name)
        if move.rule in (rules.alone, rules.cancelling) and len(move.loops) == 1:
            branch.tried.add(move.loops[0].atom)
        self._derived |= atoms_of(sign.poly for sign in branch.add(facts, justify))
        self._date(branch, facts, max(branch.ages.get(loop.atom, 0) for loop in move.loops))

    def _only_terms(self, branch: Branch, loops: Sequence[Loop], depth: int) -> Iterator[Any]:
        """The goal's sums with at most one term that is not 0, where the goal does not point to it."""
        wanted = self.terms.around([sign.poly for sign in branch.goals])[1]
        for loop in (loop for loop in loops if loop.kind == "sum" and loop.atom in wanted):
            move = Move(rules.no_term, [loop], [self.atoms.one])
            if not any(self.terms.places(loop.atom, wanted).values()) and (parted := self._parted(move)):
                self._saturate(live := branch.fork(parted[:1]))
                (place,) = self.terms.evaluator.loops.witnesses(max(parted[0].poly)[0])
                before = len(live.facts)
                if self._cut(live, move._replace(rule=rules.one_term, place=place), depth - 1):
                    yield loop, parted, live.facts[before:], live.justify

    def _by_only_terms(self, branch: Branch, ways: Sequence[Any], depth: int) -> Proof | None:
        """For each of them in turn, either all terms are 0 or just one is not."""
        if not ways:
            return self._by_moves(branch, depth)
        (loop, (fails, holds, joined), facts, justify), *rest = ways
        dead, live, proofs = branch.fork(holds), branch.fork([fails]), []
        live.add(facts, justify)
        for own in (live, dead):
            own.tried.add(loop.atom)
            own.goals = list(branch.goals)
            if not (proof := self._by_only_terms(own, rest, depth)):
                return None
            proofs.append(own.justify(proof))
        return joined(*proofs)  # type: ignore[no-any-return]

    def _saturate(self, branch: Branch) -> tuple[list[Loop], set[int]]:
        """Add witnesses and instances, also at the items that the loops' terms read."""
        atoms, ages = self.atoms, branch.ages
        for _ in range(_ROUNDS):
            before = len(branch.facts)
            self._date(branch, branch.facts, 0)
            held = atoms_of(fact.poly for fact in branch.facts if fact.word == ">")
            for step in quantifiers.expansions(atoms, branch.facts, list(branch.signs), of_loops=False):
                is_goal = step[1] in atoms_of(sign.poly for sign in branch.goals)
                signs = [] if step[1] in held else self._apply(branch, step)
                self._date(branch, signs, ages.get(step[1], 0))
                branch.goals += signs * is_goal
            young = sorted(
                (atom for atom, age in ages.items() if age <= self.effort.age), key=ages.__getitem__
            )
            signs = [sign for sign in branch.signs if sign.word == ">"]
            for atom in sorted(a for a in atoms_of(s.poly for s in signs) if atoms.kinds[a] == "every"):
                found = self.terms.places(atom, young, is_strict=self.effort.is_strict)
                found |= (
                    {} if self.effort.is_strict else {a: [atoms.poly(a)] for a in self._newest & ages.keys()}
                )
                places = {key(z): (z, item) for item, own in reversed(found.items()) for z in own}
                for place, item in sorted(places.values(), key=lambda pair: ages[pair[1]])[:_MOST_PLACES]:
                    added = self._apply(branch, ["instance", atom, (place,)])
                    self._date(branch, added, max(ages[item] + 1, ages.get(atom, 0)))
            of_reals = [s for s in signs if any(atoms.kinds[a] == "forall" for a in atoms_of([s.poly]))]
            read = [Formula(">", atoms.poly(atom)) for atom in young if atom not in self.terms.moving]
            for step in list(quantifiers.instances(atoms, read, of_reals)):
                if not self.effort.is_strict or self._brings_little(branch, *step[1:]):
                    self._date(branch, self._apply(branch, step), self.effort.age + (len(step[2]) != 2))
            if len(branch.facts) == before:
                break
        loops, at_hand = self.terms.around(polys_of(branch.facts))
        loops = [loop for loop in loops if ages[loop.atom] <= self.effort.age]
        return sorted(loops, key=lambda loop: ages[loop.atom])[:_MOST_LOOPS], at_hand

    def _brings_little(self, branch: Branch, atom: int, values: Sequence[Poly]) -> bool:
        """Of many instances, those with different values and hardly a new term are the likeliest to help."""
        instance: Any = self.atoms.origins[atom].instance
        inside = quantifiers.present(self.atoms, polys_of([instance(values)]))
        new = sum(self.atoms.kinds[a] == "at" and a not in branch.ages for a in inside)
        return len(set(map(key, values))) == len(values) and new <= (len(values) < 3)

    def _date(self, branch: Branch, facts: Sequence[Formula], age: int) -> None:
        for atom in self.terms.around(polys_of(facts))[1]:
            branch.ages.setdefault(atom, age)

    def _apply(self, branch: Branch, step: list[Any]) -> list[Formula]:
        name = *step[:2], *(map(repr, step[2]) if step[0] == "instance" else step[2:])
        if name in branch.taken:
            return []
        self.budget.tick()
        branch.taken.add(name)
        facts = RULES[step[0]](self.rules, *step[1:])[0][0].conjuncts()
        return branch.add(facts, partial(then, step, facts), step[1])

    def _solve(self, branch: Branch, share: int = 1) -> Proof | None:
        """Equal arguments, and sums that the goal does not have, are often in the way. The first try lacks them."""
        wanted = self.terms.around([sign.poly for sign in branch.goals])[1]
        foreign = {
            loop.atom for loop in self.terms.around(polys_of(branch.facts))[0] if loop.kind == "sum"
        } - wanted
        near = [f for f in branch.facts if foreign.isdisjoint(quantifiers.present(self.atoms, polys_of([f])))]
        equal = list(quantifiers.equalities(self.atoms, branch.facts, _MOST_EQUALS))
        for facts, more in [(near, [])] * bool(equal or len(near) < len(branch.facts)) + [
            (branch.facts, equal)
        ]:
            own = branch.fork([])
            own.facts = list(facts)
            for step in [*quantifiers.expansions(self.atoms, facts, [], of_loops=True), *more]:
                self._apply(own, step)
            solve = partial(by_splitting, self.atoms, own.facts, (), lambda values: None, self.budget.tick)
            proof = within(share * self.effort.work, solve, self.budget)
            self.budget.tick()
            if isinstance(proof, Proof):
                return own.justify(proof)
        return None
