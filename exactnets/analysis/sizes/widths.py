"""How many units a layer has: ReLUs, and identity channels.

Each layer holds a ReLU, so it is enough to count at the level of each. The loops that this ReLU depends on are then
*open*: the layer lies in one known step of each. Of any other loop the busiest layer is counted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from exactnets.analysis.sizes.forms import (
    Atom,
    End,
    Form,
    Levels,
    Loop,
    Row,
    Shared,
    State,
    Teacher,
    Unit,
    alone,
    chain,
    combined,
    reached,
    within,
)
from exactnets.analysis.sizes.polynomials import NIL, UNITY, Most, Poly, Symbol, above, at_most, below, most

Open = frozenset[Loop]
Carried = tuple[set[Form], Most]
"""The directions of partial sums, and the cost of further ones."""
_LONGEST_CYCLE = 6


@dataclass(eq=False)
class Scope:
    """What one step makes: either all that lies in the step's own layers, or all that is beside other steps."""

    rows: list[Row] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)


@dataclass(frozen=True)
class Place:
    """Where some ReLUs lie."""

    level: Poly
    home: Loop | None = None
    driven: Open = frozenset()
    repeats: Poly = UNITY
    """How many layers it stands for, in each step of its home."""


def may_equal(a: Poly, b: Poly) -> bool:
    return not (at_most(a + 1, b) or at_most(b + 1, a))


def _cost(forms: Iterable[Form]) -> Most:
    return Most(sum(1 if [type(atom) for atom in form.terms] == [Unit] else 2 for form in forms))


def _is_inside(item: Any, loop: Loop) -> bool:
    return loop in chain(item.home)


class Widths:
    def __init__(self, outputs: Sequence[Form], levels: Levels, *, has_skips: bool) -> None:
        self.outputs, self.levels, self.has_skips = outputs, levels, has_skips
        self.atoms: list[Atom] = reached(outputs)
        self.teachers = [atom for atom in self.atoms if isinstance(atom, Teacher)]
        self._scopes: dict[tuple[Loop | None, bool], Scope] = defaultdict(Scope)
        self._factors: dict[Atom, Poly] = {}
        for row in self.atoms:
            if isinstance(row, Row):
                self._scope_of(row.home, row.driven).rows.append(row)
        loops = dict.fromkeys(loop for atom in self.atoms for loop in chain(atom.home))
        for loop in loops:
            self._scope_of(loop.parent, loop.driven).loops.append(loop)
        self.trees = [loop for loop in loops if loop.is_tree]
        """Their channels are counted with their ReLUs."""

    def _scope_of(self, home: Loop | None, driven: Open) -> Scope:
        return self._scopes[home, home is not None and home.is_ordered and home in driven]

    def _is_thin_tree(self, loop: Loop) -> bool:
        """Whether each pair is one layer, all of whose units read both subtrees and nothing else.

        A pair then costs nothing until a subtree is complete, 2 while only one is, and its units when both are. The
        largest complete subtrees have no leaf in common, so the cost can be charged to the leaves.
        """
        scope, states = self._scopes[loop, False], loop.states
        if scope.loops or states[0].first != states[0].top or states[0].result is None:
            return False
        return set(states[0].result.terms) <= set(scope.rows) and all(
            isinstance(row, Unit)
            and {a for a, w in row.form.terms.items() if w.value} == {*row.parts} == {*states}
            for row in scope.rows
        )

    def layers(self) -> Iterator[tuple[Place, Poly, Most, Most]]:
        """For each place, its level, and the ReLUs and the identity channels there."""
        root = self._scopes[None, False]
        taught = [Place(Symbol(lows=[[UNITY]], highs=[[t.top]]).poly, repeats=t.depth) for t in self.teachers]
        for place in [*self._places(root), *taught]:
            level, opened = self._seen_from(None, place)
            units = self._units(root, level, opened)
            units += Most(sum((t.width for t in self.teachers if not at_most(t.top + 1, level)), NIL))
            if self.has_skips:
                yield place, level, units, Most()
                continue
            forms, more = self._channels(root, level, opened)
            forms |= {self._visible(form, level, opened).direction for form in self.outputs}
            yield place, level, units, _cost(form for form in forms if form.terms) + more

    def _places(self, scope: Scope) -> list[Place]:
        own = [Place(row.top, row.home, row.driven) for row in scope.rows if isinstance(row, Unit)]
        inner = (self._scopes[loop, kind] for loop in scope.loops for kind in (False, True))
        return list(dict.fromkeys([*own, *(place for part in inner for place in self._places(part))]))

    def _seen_from(self, root: Loop | None, place: Place) -> tuple[Poly, Open]:
        """Its level, in terms that hold for every step of the loops that are not open; and those that are."""
        loops = chain(place.home)[len(chain(root)) :]
        count = next(
            (i for i, loop in enumerate(loops) if not (loop.is_ordered and loop in place.driven)), None
        )
        if not loops:
            return place.level, frozenset()
        drops = within(() if count is None else loops[count:])
        highs = [above(high, drops) for high in (place.level, *(loop.end for loop in loops))]
        return Symbol(lows=[below(place.level, drops)], highs=highs).poly, frozenset(loops[:count])

    def _units(self, scope: Scope, level: Poly, opened: Open) -> Most:
        self.levels.tick()
        total = Most(sum(isinstance(row, Unit) and may_equal(row.top, level) for row in scope.rows))
        for loop in scope.loops:
            if at_most(loop.end + 1, level):
                continue
            beside, own = self._scopes[loop, False], self._scopes[loop, True]
            if loop.is_tree:
                total += self._in_tree(loop, level)
                continue
            total += Most(loop.count) * self._busiest(loop, beside, level)
            total += self._units(own, level, opened) if loop in opened else self._busiest(loop, own, level)
        return total

    def _in_tree(self, loop: Loop, level: Poly) -> Most:
        pair = self._scopes[loop, False]
        if self._is_thin_tree(loop):
            return Most(loop.count + 1) * Most(Fraction(len(pair.rows), 2), 2 * (not self.has_skips))

        def carried(level: Poly, opened: Open) -> Most:
            forms, more = self._channels(pair, level, opened)
            return Most() if self.has_skips else _cost(forms) + more

        views = [self._seen_from(loop, place) for place in self._places(pair)]
        busy = most(self._units(pair, *view) + carried(*view) for view in views)
        return Most(loop.count) * (busy | carried(level, frozenset()))

    def _busiest(self, loop: Loop, scope: Scope, level: Poly) -> Most:
        places = [place for place in self._places(scope) if may_equal(place.level, level)]
        return most(self._units(scope, *self._seen_from(loop, place)) for place in places)

    def is_carried(self, form: Form) -> bool:
        """False if all the sources of a row are in one layer."""
        return not at_most(self.levels.top(form), self.levels.first(form))

    def _channels(self, scope: Scope, level: Poly, opened: Open) -> Carried:
        self.levels.tick()
        rows = [row.form for row in scope.rows if self.is_carried(row.form)]
        waiting = [form for form in rows if not at_most(self.levels.top(form) + 1, level)]
        forms, more = {self._visible(form, level, opened).direction for form in waiting}, Most()
        for loop in scope.loops:
            if at_most(loop.end + 1, level) or loop.is_tree:
                continue
            beside, others = self._channels(self._scopes[loop, False], level, opened - {loop})
            steady = {form for form in beside if not _is_inside(form, loop)}
            own, further = self._in_steps(loop, level, opened)
            forms |= steady | own
            more += Most(loop.count) * (_cost(beside - steady) + others) + further
        return {form for form in forms if form.terms}, more

    def _in_steps(self, loop: Loop, level: Poly, opened: Open) -> Carried:
        """For the rows that depend on the state of an ordered loop."""
        if not loop.is_ordered:
            return set(), Most()
        if loop in opened:
            forms, more = self._channels(self._scopes[loop, True], level, opened)
            later, further = self._in_later_steps(loop, level, opened)
            return forms | later, more + further
        if at_most(level, loop.begin):
            return self._in_later_steps(loop, level, opened)
        during = Symbol(lows=[[loop.now + 1]], highs=[[loop.next], [loop.end]]).poly
        cases = [self._in_steps(loop, during, opened | {loop})]
        if not at_most(loop.begin + 1, level):
            before = Symbol(lows=[[UNITY]], highs=[[level], [loop.begin]]).poly
            cases.append(self._in_later_steps(loop, before, opened))
        return set(), most(_cost(forms) + more for forms, more in cases)

    def _in_later_steps(self, loop: Loop, level: Poly, opened: Open) -> Carried:
        """A row of a later step is traced back, step by step, through what the state passes on without a ReLU."""
        earlier, outer = self._earlier(loop, opened)
        rows, more = self._channels(self._scopes[loop, True], earlier, outer)
        passed = {state: self._passed_on(state, loop, opened) for state in loop.states}
        present = {state: self._present(state, loop, opened) for state in loop.states}
        forms, varying = set(), []
        for row in rows:
            form, trail = row, list[Form]()
            while form not in trail and len(trail) < _LONGEST_CYCLE and _is_steady(form, loop):
                trail.append(form)
                form = form.replaced(lambda atom: passed.get(atom, alone(atom))).direction
            if form not in trail:
                varying.append(row)
                continue
            for form in trail:
                now = form.replaced(lambda atom: present.get(atom, alone(atom)))
                forms.add(self._visible(now, level, opened).direction)
        # Each step has directions of its own, and beyond the nearest they lack the entries that pass on nothing.
        far = {
            Form({a: w for a, w in row.terms.items() if a not in passed or passed[a].terms}).direction
            for row in varying
        } - {Form({})}
        cost = Most(loop.count) * (Most(2 * len(far)) + more) + Most(2 * (len(varying) - len(far)))
        return {form for form in forms if form.terms}, cost

    @staticmethod
    def _earlier(loop: Loop, opened: Open) -> tuple[Poly, Open]:
        """The layer, and the open loops, as a step that has not begun sees them."""
        level = Symbol(lows=[[UNITY]], highs=[[loop.now]]).poly
        return level, frozenset(own for own in opened if loop not in own.chain)

    def _passed_on(self, state: State, loop: Loop, opened: Open) -> Form:
        assert state.result is not None
        return self._visible(state.result, *self._earlier(loop, opened))

    @staticmethod
    def _present(state: State, loop: Loop, opened: Open) -> Form:
        """What the entry is when the first step that has not begun does."""
        assert state.result is not None
        return state.result if loop in opened else state.start

    def _visible(self, form: Form, level: Poly, opened: Open) -> Form:
        """Its part over the sources below a level, in which an atom stands for its own such part."""
        return form.replaced(lambda atom: self._visible_part(atom, level, opened))

    def _visible_part(self, atom: Atom, level: Poly, opened: Open) -> Form:
        if at_most(level, atom.first):
            return Form({})
        if isinstance(atom, Shared) and at_most(level, atom.top):
            # Until it is complete, its readers have all of its part or, if it is shared, none.
            return combined([(self._factor(atom), self._visible(atom.form, level, opened))])
        if isinstance(atom, End) and (loop := atom.state.home) and not loop.is_tree:
            is_ahead = loop in opened or at_most(level, loop.begin)
            if is_ahead and set((passed := self._passed_on(atom.state, loop, opened)).terms) <= {atom.state}:
                factor = UNITY if passed.terms.get(atom.state) == UNITY else self._factor(atom)
                return combined(
                    [(factor, self._visible(self._present(atom.state, loop, opened), level, opened))]
                )
        return alone(atom)

    def _factor(self, atom: Atom) -> Poly:
        return self._factors.setdefault(atom, Symbol(atom.home, magnitude=UNITY).poly)


def _is_steady(form: Form, loop: Loop) -> bool:
    """Whether it is the same sum of the state's entries in each step."""
    parts = [*(atom for atom in form.terms if atom not in loop.states), *form.terms.values()]
    return not any(_is_inside(part, loop) for part in parts)
