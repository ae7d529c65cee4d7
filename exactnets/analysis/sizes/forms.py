"""Sums of inputs and units, at all sizes at once: their levels, and which of their terms cannot cancel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, reduce
from operator import and_
from typing import Any

from exactnets.analysis.sizes.polynomials import (
    NIL,
    UNITY,
    Poly,
    Symbol,
    at_most,
    highest,
    innermost,
    loosened,
)
from exactnets.core import graph


@dataclass(eq=False)
class Loop:
    """One step that stands for all: of a recurrence, a sum, or the pairs or the leaves of a tree.

    A step begins at the level `now`, which no source of the state exceeds, and ends at `next`, where the next begins.
    """

    parent: Loop | None
    driven: frozenset[Loop]
    """The loops on whose states its arguments depend."""
    count: Poly
    rounds: Poly
    """How many steps can follow one another."""
    is_taken: bool = False
    """Whether the step is certainly taken, here or just before or after."""
    index: Symbol | None = None
    begin: Poly = NIL
    now: Poly = NIL
    next: Poly = NIL
    end: Poly = NIL
    states: list[State] = field(default_factory=list)
    apart: set[frozenset[State]] = field(default_factory=set)
    """Pairs of entries of the state that have no source in common."""
    is_ordered: bool = False
    """Whether each unit that depends on the state lies after `now`, so that no two steps share a layer."""
    is_tree: bool = False
    rank: int = field(default_factory=lambda: Symbol().rank)

    @cached_property
    def chain(self) -> tuple[Loop, ...]:
        """The loops around it from the outermost, and itself."""
        return (*chain(self.parent), self)


def chain(loop: Loop | None) -> tuple[Loop, ...]:
    return loop.chain if loop else ()


def within(loops: Iterable[Loop]) -> Callable[[Symbol], bool]:
    """Whether a symbol may change with the steps of these loops."""
    listed = set(loops)
    return lambda symbol: not listed.isdisjoint(chain(symbol.home))


@dataclass(eq=False, kw_only=True)
class Atom:
    """A sum of sources whose levels lie from `first` to `top`, and a constant. It may have no source."""

    first: Poly
    top: Poly
    is_sure: bool
    """Whether it certainly has a source, and one at the level `top`."""
    home: Loop | None = None
    driven: frozenset[Loop] = frozenset()
    is_fixed: bool = False
    """Whether it is one source that is the same at all sizes. Two such atoms are different sources."""
    rank: int = field(default_factory=lambda: Symbol().rank)

    @property
    def parts(self) -> Sequence[Atom]:
        return ()


@dataclass(eq=False)
class Input(Atom):
    symbol: Any
    index: Poly


@dataclass(eq=False)
class Row(Atom):
    form: Form

    @property
    def parts(self) -> Sequence[Atom]:
        return list(self.form.terms)


class Unit(Row):
    """The ReLU of its form."""


class Shared(Row):
    """A sum that `flatten` may keep as a source of its own, with a row of its own. Then no term cancels through it."""


@dataclass(eq=False)
class Teacher(Atom):
    """The output of an unknown net, each of whose layers reads only the one before."""

    depth: Poly
    width: Poly


@dataclass(eq=False)
class State(Atom):
    """An entry of the state of its home, at the beginning of a step. The result is None while the step is read."""

    start: Form
    result: Form | None = None

    @property
    def parts(self) -> Sequence[Atom]:
        return [] if self.result is None else [*self.start.terms, *self.result.terms]


@dataclass(eq=False)
class End(Atom):
    """That entry after the last step."""

    state: State

    @property
    def parts(self) -> Sequence[Atom]:
        return self.state.parts


def reached(forms: Iterable[Form]) -> list[Any]:
    """The atoms that some forms rest on."""
    roots: list[Any] = [atom for form in forms for atom in form.terms]

    def parts(atom: Any) -> Any:
        return [atom.state] if isinstance(atom, End) else atom.parts

    return graph.walk(roots, parts)


class Form:
    """offset + the sum of weight * atom. With no atom it is a number, which becomes a weight or a bias."""

    def __init__(self, terms: Mapping[Atom, Poly], offset: Poly = NIL) -> None:
        self.terms, self.offset = {atom: weight for atom, weight in terms.items() if weight}, offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and (self.terms, self.offset) == (other.terms, other.offset)

    def __hash__(self) -> int:
        return hash((frozenset(self.terms), self.offset))

    @cached_property
    def home(self) -> Loop | None:
        parts: list[Any] = [*self.terms, *self.terms.values(), self.offset]
        home: Loop | None = innermost(part.home for part in parts)
        return home

    @property
    def driven(self) -> frozenset[Loop]:
        own = self.home.driven if self.home else frozenset()
        return own.union(*(atom.driven for atom in self.terms))

    @cached_property
    def direction(self) -> Form:
        """Its terms, without a common factor. Forms of one direction are multiples of one sum."""
        if len(self.terms) < 2:
            return Form(dict.fromkeys(self.terms, UNITY))
        common = reduce(and_, (Counter(term) for weight in self.terms.values() for term in weight.terms))
        leading = self.terms[min(self.terms, key=lambda atom: atom.rank)].terms
        lead = Fraction(leading[min(leading, key=lambda term: [symbol.rank for symbol in term])])
        return Form(
            {
                atom: Poly(
                    {tuple((Counter(term) - common).elements()): w / lead for term, w in weight.terms.items()}
                )
                for atom, weight in self.terms.items()
            }
        )

    def replaced(self, value: Callable[[Any], Form]) -> Form:
        return combined((weight, value(atom)) for atom, weight in self.terms.items())


def combined(parts: Iterable[tuple[Poly, Form]], offset: Poly = NIL) -> Form:
    terms: dict[Atom, Poly] = {}
    for factor, form in parts:
        is_one = factor == UNITY
        offset += form.offset * factor
        for atom, weight in form.terms.items():
            scaled = weight if is_one else weight * factor
            terms[atom] = terms[atom] + scaled if atom in terms else scaled
    return Form(terms, offset)


def alone(atom: Atom) -> Form:
    return Form({atom: UNITY})


class Levels:
    """What is known of forms. Each yes holds at all sizes and for all data; a no says nothing."""

    def __init__(self, tick: Callable[[], None]) -> None:
        self.tick = tick
        self.positive: set[Symbol] = set()
        self._gaps: set[Poly] = set()
        self.present: set[Form] = set()
        """Directions that are taken to have a source."""
        self._extremes: dict[tuple[bool, frozenset[Poly]], Poly] = {}
        self._tops: dict[Form, Poly] = {}
        self._standing: dict[Form, list[Poly]] = {}
        self._meetings: dict[tuple[Atom, Atom], bool] = {}

    def is_nonzero(self, number: Poly) -> bool:
        strict = [all(s.is_nonzero or s in self.positive for s in term) for term in number.terms]
        return strict == [True] or any(
            (any(strict) and self._is_not_negative(own))
            or any(self._is_not_negative(own - gap) for gap in self._gaps)
            or at_most(UNITY, own)
            for own in (number, -number)
        )

    def _is_not_negative(self, number: Poly) -> bool:
        return not number.part(-1) and all(s.magnitude is None or s in self.positive for s in number.symbols)

    def suppose_positive(self, number: Poly) -> None:
        if len(number.symbols) == 1 and [*number.part(1).terms] == [*number.terms] == [(*number.symbols,)]:
            self.positive.update(number.symbols)
        else:
            self._gaps.add(number)

    def forget_meetings(self) -> None:
        """More is known of a state once its step has been read."""
        self._meetings.clear()

    def greatest(self, levels: Iterable[Poly]) -> Poly:
        return self._extreme(True, highest(levels))

    def least(self, levels: Iterable[Poly]) -> Poly:
        return self._extreme(False, [-level for level in highest(-level for level in levels)])

    def _extreme(self, is_greatest: bool, levels: list[Poly]) -> Poly:
        if len(levels) < 2:
            return levels[0] if levels else NIL
        each, home = [[level] for level in levels], innermost(level.home for level in levels)
        symbol = Symbol(home, each, [levels]) if is_greatest else Symbol(home, [levels], each)
        return self._extremes.setdefault((is_greatest, frozenset(levels)), symbol.poly)

    def first(self, form: Form) -> Poly:
        return self.least(atom.first for atom in form.terms)

    def top(self, form: Form) -> Poly:
        """The highest level among its sources, if it has any."""
        if (form := form.direction) not in self._tops:
            highs, first = highest(atom.top for atom in form.terms), self.first(form)
            lows = [first] if all(at_most(high, first) for high in highs) else [*self.standing(form), first]
            if all(any(at_most(high, low) for low in lows) for high in highs):
                self._tops[form] = self.greatest(highs)
            else:
                self._tops[form] = Symbol(form.home, [[low] for low in lows], [highs]).poly
        return self._tops[form]

    def is_sure(self, form: Form) -> bool:
        """Whether it certainly has a source."""
        return bool(self.standing(form)) or form in self.present

    def standing(self, form: Form) -> list[Poly]:
        """Levels at which it certainly has a source: a sure atom has one there, and no other atom can cancel it."""
        if (form := Form(form.terms)) not in self._standing:
            found: list[Poly] = []
            for atom in sorted(form.terms, key=lambda atom: -atom.rank):
                is_new = atom.is_sure and not any(at_most(atom.top, level) for level in found)
                if is_new and self.is_nonzero(form.terms[atom]):
                    rivals = (b for b in form.terms if b is not atom and not at_most(b.top + 1, atom.top))
                    found += [] if any(self.meet(atom, rival) for rival in rivals) else [atom.top]
            self._standing[form] = highest(found)
        return self._standing[form]

    def meet(self, a: Atom, b: Atom) -> bool:
        """False only if they have no source in common.

        A source of both lies in a part of each. Two units are one only if their forms are equal, and then these have
        a source in common, at a lower level. So a common source leads down to an input, or to something unknown.
        """
        if a.is_fixed and b.is_fixed:
            return a is b
        if (a, b) not in self._meetings:
            self._meetings[a, b] = self._meetings[b, a] = self._search(a, b)
        return self._meetings[a, b]

    def _search(self, a: Atom, b: Atom) -> bool:
        # A state holds only what earlier steps made, so an item read there had another index.
        sides = [(x.home, y) for x, y in ((a, b), (b, a)) if isinstance(x, State) and x.home is y.home]
        earlier = next((loop for loop, other in sides if loop not in other.driven), None)
        # `free` are the loops in which the two may belong to different steps.
        pending: list[tuple[Atom, Atom, frozenset[Loop]]] = [(a, b, frozenset())]
        seen = set()
        while pending:
            if (entry := pending.pop()) in seen:
                continue
            seen.add(entry)
            self.tick()
            a, b, free = entry
            if _is_before(a, b, free) or _is_before(b, a, free):
                continue
            is_same_step = free.isdisjoint(chain(a.home)) and free.isdisjoint(chain(b.home))
            if isinstance(a, Input) and isinstance(b, Input):
                if a.symbol is b.symbol and not self._are_other_numbers(a.index, b.index, free, earlier):
                    return True
            elif a is b and is_same_step:
                return True
            elif isinstance(a, Unit) and isinstance(b, Unit):
                is_shift = a.form.terms == b.form.terms and free.isdisjoint(chain(Form(a.form.terms).home))
                if is_shift and self._are_other_numbers(a.form.offset, b.form.offset, free, earlier):
                    continue
                if not (is_same_step and self._differ(a, b)):
                    pending += [(x, y, free) for x in a.parts for y in b.parts]
            elif not (is_same_step and a.home and frozenset((a, b)) in a.home.apart):
                a, b = (b, a) if isinstance(a, Input | Unit) else (a, b)
                if isinstance(a, Teacher) or (isinstance(a, State) and a.result is None):
                    return True
                state = a.state if isinstance(a, End) else a
                loops = {state.home, state.start.home} if isinstance(state, State) and state.home else set()
                opened = free.union(loop for loop in loops if loop and loop not in chain(state.home)[:-1])
                pending += [(part, b, opened) for part in a.parts]
        return False

    def _differ(self, a: Unit, b: Unit) -> bool:
        if a.is_fixed and b.is_fixed:
            return True
        gap = combined([(UNITY, a.form), (-UNITY, b.form)])
        return self.is_sure(gap) if gap.terms else self.is_nonzero(gap.offset)

    def _are_other_numbers(self, a: Poly, b: Poly, free: frozenset[Loop], earlier: Loop | None) -> bool:
        """For the indices of two items, or the biases of two units."""
        if a.is_signed or b.is_signed:
            return False
        if a == b and earlier and free.isdisjoint(chain(earlier.parent)) and is_injective(a, earlier):
            return True
        return self.is_nonzero(loosened(a, within(free)) - b)


def is_injective(number: Poly, loop: Loop) -> bool:
    """Whether it has another value in each step."""
    return [term for term in number.terms if any(map(within([loop]), term))] == [(loop.index,)]


def _is_before(a: Atom, b: Atom, free: frozenset[Loop]) -> bool:
    loop = next((loop for loop in chain(a.home) if loop in free), None)
    if loop is None:
        return at_most(a.top + 1, b.first)
    return at_most(loosened(a.top, within(free)) + 1, b.first) or at_most(loop.end + 1, b.first)
