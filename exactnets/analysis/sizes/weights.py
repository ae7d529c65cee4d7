"""How long a row can be, and how large its weights and its bias."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

from exactnets.analysis.sizes.forms import (
    Atom,
    End,
    Form,
    Input,
    Levels,
    Loop,
    Shared,
    Teacher,
    Unit,
    chain,
    within,
)
from exactnets.analysis.sizes.numbers import Numbers, is_power_of_two
from exactnets.analysis.sizes.polynomials import NIL, UNBOUNDED, Most, Poly, Symbol, magnitude, most


class Measure:
    """A bound for each form, built from those of its atoms. An entry of a state gets one that holds at every step."""

    def __init__(self, numbers: Numbers, levels: Levels) -> None:
        self.numbers, self.levels = numbers, levels
        self._known: dict[Atom, Most] = {}
        self._solved: set[Loop] = set()

    def of_form(self, form: Form) -> Most:
        raise NotImplementedError

    def of_source(self, atom: Input | Unit | Teacher) -> Most:
        raise NotImplementedError

    def of_shared(self, atom: Shared) -> Most:
        return self.of_form(atom.form)

    def of_atom(self, atom: Atom) -> Most:
        # What a step holds is measured in terms of the states around it, so the outermost loop goes first.
        for loop in chain(atom.state.home if isinstance(atom, End) else atom.home):
            if loop not in self._solved:
                self._solved.add(loop)
                self._solve(loop)
        if atom not in self._known:
            self.levels.tick()
            if isinstance(atom, End):
                (own,) = self.of_atom(atom.state).polys
                self._known[atom] = Most(*own.symbols[0].highs[0])
            elif isinstance(atom, Shared):
                self._known[atom] = self.of_shared(atom)
            else:
                assert isinstance(atom, Input | Unit | Teacher)
                self._known[atom] = self.of_source(atom)
        return self._known[atom]

    def _solve(self, loop: Loop) -> None:
        symbols = [Symbol(loop) for _ in loop.states]
        self._known |= {state: Most(symbol.poly) for state, symbol in zip(loop.states, symbols, strict=True)}

        def outside(form: Form | None) -> Most:
            assert form is not None
            own = within({loop, form.home} - {None, *loop.chain[:-1]})  # type: ignore[arg-type]
            return self.of_form(form).without(lambda symbol: symbol not in symbols and own(symbol))

        bounds = {symbol: outside(state.start) for symbol, state in zip(symbols, loop.states, strict=True)}
        steps = {symbol: outside(state.result) for symbol, state in zip(symbols, loop.states, strict=True)}
        for symbol, bound in self._invariant(bounds, steps, loop.rounds).items():
            symbol.highs = [bound.polys]
            symbol.compared.clear()

    def _invariant(
        self, starts: dict[Symbol, Most], steps: dict[Symbol, Most], rounds: Poly
    ) -> dict[Symbol, Most]:
        """Bounds on x at all rounds, where x starts within `starts` and each round takes it within `steps`."""
        bounds = dict(starts)
        for _ in range(len(starts) + 1):
            bounds = {s: bounds[s] | _at(steps[s], bounds) for s in bounds}
        growing = {s for s in bounds if not _at(steps[s], bounds) <= bounds[s]}
        for _ in starts:
            growing |= {s for s in bounds if any(growing.intersection(p.symbols) for p in steps[s].polys)}
        # The greatest of these goes from x to a x + b at most, so it stays within (start + rounds b) a^rounds.
        settled = {s: bound for s, bound in bounds.items() if s not in growing}
        polys = [poly for s in growing for poly in _at(steps[s], settled).polys]
        rests = [poly.replaced(dict.fromkeys(growing, NIL)) for poly in polys]
        factors = [
            p.replaced(dict.fromkeys(growing, NIL + 1)) - rest for p, rest in zip(polys, rests, strict=True)
        ]
        start = most(starts[s] for s in growing) | Most(
            *(r for r, a in zip(rests, factors, strict=True) if not a)
        )
        bound = start + Most(rounds) * Most(*(r for r, a in zip(rests, factors, strict=True) if a))
        values = [factor.value for factor in Most(*factors).without(lambda s: s.expr is None).polys]
        if None in values:
            bound *= Most(UNBOUNDED)
        elif (factor := max(value or Fraction(0) for value in values)) > 1:
            bound *= self.numbers.growth(factor, rounds)
        return settled | dict.fromkeys(growing, bound)


def _at(bound: Most, values: dict[Symbol, Most]) -> Most:
    for symbol, value in values.items():
        bound = bound.at(symbol, value)
    return bound


def total(bounds: Iterable[Most]) -> Most:
    return sum(bounds, Most())


class Lengths(Measure):
    """The number of sources. In layers an input counts twice, as it is carried by two units."""

    has_skips = False

    def of_form(self, form: Form) -> Most:
        return total(map(self.of_atom, form.terms))

    def of_source(self, atom: Input | Unit | Teacher) -> Most:
        if isinstance(atom, Teacher):
            return Most(UNBOUNDED)
        return Most(2 if isinstance(atom, Input) and not self.has_skips else 1)

    def of_shared(self, atom: Shared) -> Most:
        return self.of_form(atom.form) + Most(2)


class Biases(Measure):
    """The size of the constant term. A unit with no source adds to it."""

    def of_form(self, form: Form) -> Most:
        own = ((weight, self.of_atom(atom)) for atom, weight in form.terms.items())
        return magnitude(form.offset) + total(magnitude(weight) * size for weight, size in own if size)

    def of_source(self, atom: Input | Unit | Teacher) -> Most:
        if isinstance(atom, Unit) and not atom.is_sure:
            return self.of_form(atom.form)
        return Most(UNBOUNDED if isinstance(atom, Teacher) else 0)


class Weights(Measure):
    """The size of the largest weight. Those of atoms that may have a source in common add up."""

    def of_form(self, form: Form) -> Most:
        sizes = {atom: magnitude(weight) * self.of_atom(atom) for atom, weight in form.terms.items()}
        return most(sizes[atom] + total(sizes[other] for other in self._rivals(atom, form)) for atom in sizes)

    def _rivals(self, atom: Atom, form: Form) -> list[Atom]:
        return [other for other in form.terms if other is not atom and self.levels.meet(atom, other)]

    def of_source(self, atom: Input | Unit | Teacher) -> Most:
        return Most(UNBOUNDED if isinstance(atom, Teacher) else 1)

    def are_powers_of_two(self, form: Form) -> bool:
        """Whether its weights are, up to sign, if those of its atoms are. Then no channel is stretched."""
        return all(
            len(weight.terms) == 1
            and is_power_of_two(Fraction(*weight.terms.values()))
            and all(symbol.is_power_of_two for symbol in weight.symbols)
            and not self._rivals(atom, form)
            for atom, weight in form.terms.items()
        )
