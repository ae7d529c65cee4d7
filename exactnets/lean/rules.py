"""A theorem's steps, as a proof term. Each rule of the checker's kernel becomes an application of a few lemmas."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from exactnets.checker.logic import Refutation, Run, has_sign, is_constant
from exactnets.lean.algebra import Number, word
from exactnets.lean.evaluation import Evaluation, Frame, Integer, run_of, sort_of
from exactnets.lean.logic import Claim, Fact, claim_of, join
from exactnets.lean.loops import Function, Opaque, both, each
from exactnets.lean.statement import NotExported, Term, Translator, parameters
from exactnets.lean.table import (
    FALSE,
    NAT,
    Equation,
    K,
    Part,
    congruence,
    for_all,
    function,
    named,
    variable,
    wide_variable,
)

NO_PROOF = named("True.intro")
"""What stands where a proof stops short. Lean rejects it."""


class Stated(NamedTuple):
    """A theorem that Lean has been given."""

    name: str
    variables: Sequence[Sequence[str]]
    statement: Term
    is_archimedean: bool = False


def proof_of(
    theorem: Any,
    own: Stated,
    lemmas: Sequence[Stated],
    cases: Sequence[Refutation],
    names: Mapping[Term, str],
) -> tuple[Part, bool]:
    """The proof, and whether it assumes that the field is Archimedean. The checker has been through the `cases`."""
    subject, params = theorem["proof"]["induction"], own.statement.params
    bound = [wide_variable(sort_of(param.sort)) for param in params]
    replays = [_Replay(theorem, own, lemmas, case, k, names) for k, case in enumerate(cases)]
    archimedean = variable(named("Archimedean"))
    if subject is None:
        proof = replays[0].refute(bound)
    else:
        place = sum(len(parameters(*one)) for one in own.variables[: subject + 1]) - 1
        n, others = bound[place], bound[:place] + bound[place + 1 :]
        claim = replays[0].term(
            own.statement.args[0], run_of(own.statement, [Opaque(x, x.parts[0] is K) for x in bound])
        )
        motive = function([n], for_all(others, claim))
        m = variable(NAT)
        excess = named("holds")(word(">"), named("sub")(named("cast")(m), named("cast")(n)))
        earlier, last = variable(for_all([m], named("Or")(excess, motive(m)))), variable(motive(n))
        base = function(others, replays[0].refute(bound, place))
        step = function(
            [n, earlier, last, *others], replays[1].refute(bound, place, (motive, earlier, last(*others)))
        )
        proof = named("induct")(motive, base, step, n, *others)
    asked = [vars(replay)["archimedean"] for replay in replays if "archimedean" in vars(replay)]
    proof = function(bound, proof)
    return (
        function([archimedean], function(asked, proof)(*[archimedean] * len(asked))) if asked else proof
    ), bool(asked)


class _Replay(Evaluation):
    def __init__(
        self,
        theorem: Any,
        own: Stated,
        lemmas: Sequence[Stated],
        case: Refutation,
        number: int,
        names: Mapping[Term, str],
    ) -> None:
        super().__init__(case.atoms, names)
        proof, self.own, self.lemmas, self.case = theorem["proof"], own, lemmas, case
        self.steps: Iterator[Any] = iter(proof["steps"][number])
        self.nodes, self.hoisted = proof["terms"][number], list[tuple[Part, Part]]()
        definitions = theorem["statement"]["definitions"] + proof["definitions"]
        self.translator = Translator(definitions, case.evaluator.context.arrays, keeps_names=False)

    def refute(self, bound: Sequence[Part], place: int = -1, step: Any = None) -> Part:
        """The claim, by contradiction. In an induction, the length is at `place` among the variables."""
        values = self._inputs(bound)
        self.place, self.step, goal, facts = place, step, list(values), []
        if place >= 0:
            goal[place] = self.plus(values[place], 1) if step else values[place]
        self._translate(values)
        if step:
            self.length_now = values[place]
            facts += self._hoist([self._claim(self.own, values).proved_by(step[2])])
        claim = self._claim(self.own, goal)
        denied = variable(named("Not")(claim.term))
        proof = self._close([*facts, *self._hoist([self.negation(claim).proved_by(denied)])])
        # At one depth of binders, the proofs of these facts can share their parts.
        proof = function([given for given, _ in self.hoisted], proof)(*(own for _, own in self.hoisted))
        return function(
            self.definitions, named("Classical.byContradiction")(claim.term, function([denied], proof))
        )

    def _inputs(self, bound: Sequence[Part]) -> list[Any]:
        values, remaining = list[Any](), iter(bound)
        for (name, sort), given in zip(self.own.variables, self.case.inputs, strict=False):
            for _, own in parameters(name, sort):
                term = next(remaining)
                if own == "Nat":
                    values.append(self.length(given.count, term) if given.count else self.literal(0))
                elif own == "Int":
                    self.register(
                        given,
                        cast := named("icast")(term),
                        whole=lambda term=term: named("whole_icast")(term),
                    )
                    values.append(Integer(term, self.of(given).as_term(cast)))
                elif own == "K":
                    self.register(given, term)
                    values.append(self.of(given))
                else:
                    values.append(self._unknown(given, term))
        return values

    def _unknown(self, run: Run, term: Part) -> Function:
        def call(indices: Sequence[Number], depth: int) -> Number:
            return self.applied(run.at([index.poly for index in indices], self.atoms, depth), term, indices)

        own = Function([K] * run.rank, lambda indices: term(*(index.term for index in indices)), call)
        own.term = term
        return own

    def _translate(self, values: Sequence[Any]) -> None:
        """The proof's terms stand in one function of its variables, to which some steps add more."""
        translator, variables = self.translator, self.own.variables
        root = translator.function(
            [one for own in variables for one in parameters(*own)], lambda *_: translator.count(0)
        )
        translator.scope, self.frame = root, run_of(root, values)
        inputs = translator.values(variables, root.params)
        subject = self.case.induction and self.case.induction[1]
        if subject is not None and variables[subject][1] == "sequence":
            item = translator.item(inputs[subject], [translator.term("cast", inputs[subject].length)])
        else:
            self.register(self.case.inputs[-1], named("num")(0))
            self.frame.values[item := translator.term("var")] = self.of(self.case.inputs[-1])
        self.terms = translator.run(self.nodes, [*inputs, item])

    def _claim(self, stated: Stated, values: Sequence[Any]) -> Claim:
        return self.value(stated.statement.args[0], run_of(stated.statement, values))  # type: ignore[no-any-return]

    def _hoist(self, facts: Sequence[Fact]) -> list[Fact]:
        """What holds in every branch is proved outside them all."""
        given = [wide_variable(fact.form.term) for fact in facts]
        self.hoisted += zip(given, (fact.proof for fact in facts), strict=True)
        return [
            part for fact, own in zip(facts, given, strict=True) for part in Fact(fact.form, own).conjuncts()
        ]

    def _at(self, index: int) -> Any:
        return self.value(self.terms[index], self.frame)

    def _atom(self, index: int) -> int:
        self._at(index)
        return self.case.atom(index)

    def _number(self, data: Any) -> Number:
        for _, *terms in [] if isinstance(data, str) else data:
            for index in terms:
                self._at(index)
        return self.of(self.case.poly(data))

    def _formula(self, sign: str, operand: Any) -> Claim:
        if sign in ("and", "or"):
            return join(sign, [self._formula(*part) for part in operand])
        return self.sign(sign, self._number(operand))

    def _arguments(self, stated: Stated, indices: Sequence[int]) -> list[Any]:
        values: list[Any] = []
        for (_, sort), index in zip(stated.variables, indices, strict=True):
            own = [
                self.value(term, self.frame) for term in self.translator.arguments(self.terms[index], sort)
            ]
            values += [Integer(named("floor")(own[0].term), self.floor(own[0]))] if sort == "integer" else own
        return values

    def _close(self, facts: list[Fact]) -> Part:
        """A proof of False."""
        for rule, *own in self.steps:
            self.case.tick()
            if rule == "cases":
                return self._cases(facts, facts[own[0]], *own[1:])
            if rule in ("sign", "either", "integer"):
                return self._split(facts, rule, *own)
            if rule == "clash":
                return self.contradiction(facts[own[0]], facts[own[1]])
            if rule != "combine":
                facts = facts + self._hoist(self._known(rule, own))
                continue
            fact = self._combination(facts, *own)
            if is_constant(poly := fact.form.poly) and not has_sign(fact.form.word, poly.get((), 0)):
                opposite = self.negation(claim_of(fact.form)).form
                return self.contradiction(
                    fact, Fact(opposite, self.sign_of_constant(opposite.word, self.of(opposite.poly)))
                )
            facts = [*facts, fact]
        return NO_PROOF

    def _cases(self, facts: list[Fact], fact: Fact, groups: Sequence[Sequence[int]] | None = None) -> Part:
        if fact.form.word == "!=":
            number = self.of(fact.form.poly)
            sides = join("or", [self.sign(">", number), self.sign(">", self.apply("neg", number))])
            fact = sides.proved_by(named("ne_cases")(number.term, fact.proof))
        if groups is None:
            return fact.by_cases(FALSE, lambda part: self._close(facts + part.conjuncts()))
        parts, homes, branches = fact.form.parts("or"), dict[int, Any](), []
        for group in groups:
            form = join("or", [claim_of(parts[index]) for index in group]).form
            given = variable(form.term)
            branches.append(
                variable(
                    Part("r", form.term, FALSE),
                    function([given], self._close(facts + Fact(form, given).conjuncts())),
                )
            )
            homes |= dict.fromkeys(group, (branches[-1], form))
        order = iter(homes[index] for index in range(len(parts)))
        return function(
            branches, fact.by_cases(FALSE, lambda part: (home := next(order))[0](part.entails(home[1])))
        )

    def _split(self, facts: list[Fact], rule: str, data: Any) -> Part:
        if rule == "integer":
            number = self._number(data)
            sides = [
                self.sign(">=", self.apply("neg", number)),
                self.sign(">=", self.apply("sub", number, self.constant(1))),
            ]
            law = named("whole_gap")(number.term, self.whole(number.poly))
        else:
            claim = self._formula(*data) if rule == "either" else self._formula(">=", data)
            sides = [self.negation(claim), claim]
            law = named("Or.symm")(claim.term, sides[0].term, named("Classical.em")(claim.term))
        cases = [
            function([given := variable(side.term)], self._close(facts + side.proved_by(given).conjuncts()))
            for side in sides
        ]
        return named("Or.elim")(*(side.term for side in sides), FALSE, law, *cases)

    def _combination(self, facts: Sequence[Fact], terms: Sequence[Any]) -> Fact:
        def merge(op: str, left: Any, right: Any) -> Any:
            (a, x, first), (b, y, second) = left, right
            if op == "mul":
                sign = "==" if "==" in (a, b) else "" if "" in (a, b) else ">=" if ">=" in (a, b) else ">"
            else:
                sign = ">" if ">" in (a, b) else ">=" if ">=" in (a, b) else "=="
            return (
                sign,
                self.apply(op, x, y),
                named(f"holds_{op}")(word(a), word(b), x.term, y.term, first, second),
            )

        level = []
        for multiplier, indices in terms:
            factors = [(facts[k].form.word, self.of(facts[k].form.poly), facts[k].proof) for k in indices]
            number = self._number(multiplier)
            if any(sign == "==" for sign, _, _ in factors):
                factors.insert(0, ("", number, named("True.intro")))
            elif number.poly != self.atoms.one or not factors:
                factors.insert(0, (">", number, self.sign_of_constant(">", number)))
            level.append(reduce(lambda left, right: merge("mul", left, right), factors))
        level = level or [("==", self.of({}), self.sign_of_constant("==", self.of({})))]
        while len(level) > 1:
            level = [
                merge("add", *level[k : k + 2]) if level[k + 1 :] else level[k]
                for k in range(0, len(level), 2)
            ]
        return self.sign(*level[0][:2]).proved_by(level[0][2])

    def _known(self, rule: str, own: Sequence[Any]) -> list[Fact]:
        """What a rule with one branch adds, whatever the facts."""
        match rule:
            case "square":
                number = self._number(own[0])
                return [
                    self.sign(">=", self.apply("mul", number, number)).proved_by(
                        named("holds_square")(number.term)
                    )
                ]
            case "unfold":
                return self.meaning(self._atom(own[0]))
            case "expand":
                return [self.expansion(self._atom(own[0]))]
            case "instance":
                return [self.instance(self._atom(own[0]), [self._at(index) for index in own[1]])]
            case "use":
                values = self._arguments(lemma := self.lemmas[own[0]], own[1])
                proof = named(lemma.name)(
                    *[self.archimedean] if lemma.is_archimedean else [], *(v.term for v in values)
                )
                return [self._claim(lemma, values).proved_by(proof)]
            case "hypothesis":
                return [self._hypothesis(self._arguments(self.own, own[0]))]
            case "equal":
                first, second = (self.atoms.origins[self._atom(index)] for index in own)
                sides = [
                    [[self.of(z) for z in part] for part in (o.arguments, map(self.atoms.poly, o.outputs))]
                    for o in (second, first)
                ]
                return [self._congruence([self.known[atom].function for atom in first.outputs], *sides)]
            case "congruence":
                return [self._of_definition(*own)]
        raise NotExported(f"the step {rule!r:.40} cannot be exported")

    def _hypothesis(self, values: list[Any]) -> Fact:
        (motive, earlier, _), claim, length = self.step, self._claim(self.own, values), values.pop(self.place)
        excess, known = (
            self.sign(">", self.apply("sub", length.cast, self.length_now.cast)),
            variable(motive(length.term)),
        )
        at_values = function([known], known(*(value.term for value in values)))
        proof = named("Or.imp_right")(
            motive(length.term), claim.term, excess.term, at_values, earlier(length.term)
        )
        return join("or", [excess, claim]).proved_by(proof)

    def _of_definition(
        self, index: int, shared: Sequence[int], first: Sequence[int], second: Sequence[int]
    ) -> Fact:
        translator, given = self.translator, [self.terms[k] for k in shared]
        own = translator.function(
            [("x", "K")] * len(first),
            lambda *x: translator.term("tuple", *translator.call(index, [*given, *x])),
        )
        sides = [
            (values := [self._at(k) for k in side], self.value(own, self.frame).call(values, 0))
            for side in (second, first)
        ]
        free = [variable(K) for _ in first]
        frame: Frame = run_of(own, list(map(Opaque, free)), self.frame)
        return self._congruence([function(free, self.term(part, frame)) for part in own.args[0].args], *sides)

    def _congruence(self, functions: Sequence[Any], left: Any, right: Any) -> Fact:
        """Each side has its arguments, and the functions' values there."""
        pairs = [[self.compare("==", a, b) for a, b in zip(left[k], right[k], strict=True)] for k in (0, 1)]
        premise, conclusion = (join("and", own) for own in pairs)
        proofs = each([claim.term for claim in pairs[0]], given := variable(premise.term))
        equations = [
            Equation(K, a.term, b.term, proof) for a, b, proof in zip(left[0], right[0], proofs, strict=True)
        ]
        proof = both(
            [claim.term for claim in pairs[1]], [congruence(own, K, *equations).evidence for own in functions]
        )
        return self.implication([premise, conclusion]).proved_by(function([given], proof))
