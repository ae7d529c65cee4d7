"""On random nests of loops, all that the kernel can derive is true of the values that plain Python gives."""

from fractions import Fraction
from random import Random

import pytest

from exactnets.checker.logic import RULES, Context, Formula, Refutation
from exactnets.checker.writing import name_atoms

from .kit import PROBES, Verdict, graph, run, sample
from .test_meaning import truth, value

SORTS = ["real", "integer", "size", "sequence", "rows", "function/1"]
TYPES = ["real", "count", "run", "run", "rows", "function"]
KINDS = ["sum", "sum", "relu", "floor", "length", "at", "at", "range", "range", "list", "compare", "call"]
LOOPS = ["fold", "fold", "fold", "tree", "every", "forall"]


class Writer:
    """Writes a graph whose counts stay small. Two writers with one seed differ only by their slips."""

    def __init__(self, random, slips, definitions, types, depth):
        self.random, self.definitions, self.types, self.depth = random, definitions, list(types), depth
        self.slips, self.nodes, self.n_inputs = slips, [], len(types)

    def add(self, kind, *node):
        self.nodes.append(list(node))
        self.types.append(kind)
        return len(self.types) - 1

    def some(self, *kinds):
        found = [index for index, kind in enumerate(self.types) if kind in kinds]
        return self.random.choice(found + found[-2:] * 2 + found[:2] * 2)

    def real(self):
        meant = self.some("real", "count")
        alike = [index for index, kind in enumerate(self.types) if kind == self.types[meant]]
        return self.slips.choice(alike) if self.depth < 1 and self.slips.random() < 0.5 else meant

    def function(self, own, results):
        """It captures every value at hand."""
        captured = [index for index, kind in enumerate(self.types) if kind not in ("tuple", "formula")]
        types = own + [self.types[index] for index in captured]
        inner = Writer(self.random, self.slips, self.definitions, types, self.depth - 1)
        inner.grow(self.random.randrange(3))
        outputs = [inner.real() if kind == "real" else inner.formula() for kind in results]
        self.definitions.append(graph(inner.n_inputs, inner.nodes, outputs))
        return len(self.definitions) - 1, captured

    def formula(self):
        if self.types[-1] == "formula":
            return len(self.types) - 1
        return self.add("formula", self.random.choice(["<=", "<", "=="]), self.real(), self.real())

    def grow(self, count):
        for _ in range(count):
            self.node(self.random.choice(KINDS + LOOPS * self.depth if self.depth > 0 else KINDS[:7]))

    def node(self, kind):
        choice, over = self.random.choice, self.some("run", "extended")
        match kind:
            case "sum":
                pair = choice([[self.real(), self.real()], [self.some("count")] * 2])
                weights = [choice(["1", "1", "-1", "1/2"]), choice(["0", "0", "1", "-1"])]
                is_count = {self.types[index] for index in pair} == {"count"} and weights[1] == "0"
                self.add("count" if is_count else "real", kind, choice(["0", "1", "-1"]), weights, pair)
            case "relu" | "floor":
                self.add(self.types[operand := self.real()], kind, operand)
            case "length":
                self.add("count", kind, over)
            case "at":
                of = self.some("run", "rows", "function")
                self.add("real", kind, of, [self.real() for _ in range(1 + (self.types[of] == "rows"))])
            case "range":
                function, captured = self.function(["real"], ["real"])
                count = self.add("count", "sum", choice(["0", "1", "-1"]), ["1"], [self.some("count")])
                self.add("run", kind, function, count, captured)
            case "list":
                prefix = choice([None, over])
                self.add("run" if prefix is None else "extended", kind, prefix, [self.real(), self.real()])
            case "compare":
                self.formula()
            case "call":
                self.add("real", "output", self.add("tuple", kind, *self.function([], ["real"])), 0)
            case "fold":
                start = [self.real() for _ in range(choice([1, 1, 2]))]
                function, captured = self.function(["real"] * (len(start) + 1), ["real"] * len(start))
                state = self.add("tuple", kind, function, over, start, captured)
                self.add("real", "output", state, self.random.randrange(len(start)))
            case "tree":
                function, captured = self.function(["real", "real"], ["real"])
                self.add("real", kind, function, self.some("run"), captured)
            case "every":
                function, captured = self.function(["real"], ["formula"])
                self.add("formula", kind, function, over, captured)
            case "forall":
                self.add("formula", kind, *self.function(["real"] * choice([1, 2]), ["formula"]))


class Unnamed(Refutation):
    """Its steps cite atoms by number, and values as they are."""

    def values(self, terms):
        return terms

    def atom(self, index):
        return index


def atoms_in(formulas):
    return {atom for f in formulas for sign in f.signs() for monomial in sign.poly for atom in monomial}


def consequences(refutation, cited, random):
    atoms = refutation.atoms
    wholes = [z for z in map(atoms.poly, cited) if atoms.is_integer(z)] + [atoms.constant(-1), {}]
    for atom in cited:
        steps, origin = [["unfold", atom]], atoms.origins.get(atom)
        if origin and origin.meaning:
            steps.append(["expand", atom])
        if origin and origin.instance:
            values = wholes if atoms.kinds[atom] == "every" else list(map(atoms.constant, PROBES))
            steps.append(["instance", atom, random.choices(values, k=origin.n_bound)])
        if origin:
            alike = [a for a in cited if a in atoms.origins and atoms.origins[a].head == origin.head]
            steps.append(["equal", atom, random.choice(alike)])
        for name, *arguments in steps:
            yield from RULES[name](refutation, *arguments)[0]


@pytest.mark.parametrize("seed", range(10))
def test_normal_forms_flags_and_rules_are_true(seed):
    random, kinds = Random(seed), set()
    for _ in range(15):
        shared, definitions, nodes = random.random(), [], []
        for _ in range(3):
            writer = Writer(Random(shared), random, definitions, TYPES, depth=2)
            writer.node("range")
            writer.grow(5)
            outputs = [
                index for index, kind in enumerate(writer.types) if kind in ("real", "count", "formula")
            ]
            definitions.append(graph(len(SORTS), writer.nodes, outputs))
            call = len(SORTS) + len(nodes)
            nodes += [["call", len(definitions) - 1, list(range(len(SORTS)))]]
            nodes += [["output", call, position] for position in range(len(outputs))]
        context = Context(reference=bool(seed % 2))
        evaluator = context.evaluator(definitions, atoms := context.atoms(), [])
        refutation = Unnamed(evaluator, list(map(evaluator.variable, SORTS)), nodes, [])
        forms = {
            index: term if isinstance(term, Formula) else Formula("==", term)
            for index, term in enumerate(refutation.terms)
            if isinstance(term, dict | Formula)
        }
        facts = list(consequences(refutation, sorted(atoms_in(forms.values())), random))
        facts += consequences(refutation, sorted(atoms_in(facts)), random)
        cited = sorted(atoms_in([*facts, *forms.values()]))
        kinds |= {atoms.kinds[atom] for atom in cited}
        table, steps = name_atoms([["unfold", atom] for atom in cited], atoms, len(SORTS), definitions)
        definitions += [graph(len(SORTS), table, [term for _, term in steps])]
        definitions += [graph(len(SORTS), nodes, list(forms))]
        for _ in range(4):
            point = [sample(random, sort) for sort in SORTS]
            values = dict(zip(cited, run(definitions, -2, point), strict=True))
            for form, expected in zip(forms.values(), run(definitions, -1, point), strict=True):
                is_formula = isinstance(expected, bool | Verdict)
                assert (truth(form, values) if is_formula else value(form.poly, values)) == expected
            assert all(truth(fact, values) for fact in facts)
            assert all(Fraction(values[atom]).denominator == 1 for atom in atoms.integers & values.keys())
            assert all(values[atom] >= 0 for atom in atoms.naturals & values.keys())
    assert kinds >= {"fold", "tree", "every", "forall", "witness", "at", "floor"}
