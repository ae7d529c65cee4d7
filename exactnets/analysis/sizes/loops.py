"""Reading recurrences, sums and trees: one step stands for all, by induction on what is known of the state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any

from exactnets.analysis.sizes.forms import (
    End,
    Form,
    Input,
    Loop,
    State,
    Unit,
    alone,
    is_injective,
    reached,
    within,
)
from exactnets.analysis.sizes.polynomials import (
    NIL,
    UNITY,
    Poly,
    Symbol,
    above,
    as_poly,
    at_most,
    below,
    highest,
)
from exactnets.analysis.sizes.reading import NoNet, Reader, Run, Value, number, read_often
from exactnets.core import graph
from exactnets.core.expr import ONE, Product, Sum
from exactnets.core.recurrence import Fold, Tree, halved


@dataclass
class _Known:
    """What is supposed of some entries of the state, by their positions, until a step is seen to keep it all."""

    numbers: set[int]
    level: set[int]
    """All their sources lie at the level where the step begins."""
    sure: set[int]
    """They certainly have a source there."""
    apart: set[tuple[int, int]]

    def __and__(self, other: _Known) -> _Known:
        return _Known(*(a & b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


class LoopReader(Reader):
    @cached_property
    def _loops(self) -> dict[Hashable, tuple[list[Form], list[list[Value]]]]:
        return {}

    def other(self, node: Any, operands: list[Any]) -> Any:
        if isinstance(node, Fold):
            return self._fold(node, *node.parts(operands))
        if isinstance(node, Tree) and not all(operand.is_number for operand in operands):
            return self._tree(node, operands[0], operands[1:])
        return super().other(node, operands)

    def _fold(self, fold: Fold, run: Run, state: Sequence[Value], captured: Sequence[Any]) -> Sequence[Value]:
        count, arguments = run.count, list[Value | Run]([run, *state, *captured])
        if all(argument.is_number for argument in arguments):
            closed = [_closed(self, fold, i, start, count + len(run.listed)) for i, start in enumerate(state)]
            return [
                self.opaque((fold.function, i), arguments) if v is None else number(v)
                for i, v in enumerate(closed)
            ]
        if count.home or count.is_signed:
            raise ValueError(
                "the size of a net cannot be derived if the length of a loop changes from step to step of another"
            )
        read_often(captured)

        def step(state: Sequence[Value], item: Value) -> list[Value]:
            return self.apply(fold.function, [*state, item, *captured])

        # The first step often differs from the others, and what follows a loop is read beside its last.
        first = int(_is_sequential(fold) and self.reaches(count, 1))
        last = int(not run.listed and self.reaches(count, first + 1))
        if count.value is not None:
            first, last = int(count.value), 0
        for index in range(first):
            state = step(state, run.item(as_poly(index)))
        if middle := count - first - last:
            key = fold.function, run.key, first, last, *(value.key for value in (*state, *captured))
            if self.crowded or key not in self._loops:
                around = *self.around([run, *state, *captured]), middle, middle, first + last > 0
                self._loops[key] = self._recurrence(
                    fold, lambda: Loop(*around), state, lambda s, k: step(s, run.item(k + first))
                )
            forms, readers = self._loops[key]
            starts, state = state, [Value(form) for form in forms]
            for start, end, group in zip(starts, state, readers, strict=True):
                group.append(end)
                start.passes.append(group)
        for item in [*([run.item(count - 1)] if last else []), *run.listed]:
            state = step(state, item)
        return state

    def _known(self, forms: Sequence[Form], level: Poly) -> _Known:
        levels, places = self.levels, range(len(forms))
        return _Known(
            {i for i in places if not forms[i].terms},
            {i for i in places if all(at_most(level, atom.first) for atom in forms[i].terms)},
            {i for i in places if levels.is_sure(forms[i]) and at_most(level, levels.top(forms[i]))},
            {
                (i, j)
                for i, j in combinations(places, 2)
                if not any(levels.meet(a, b) for a, b in product(forms[i].terms, forms[j].terms))
            },
        )

    def _recurrence(
        self,
        fold: Fold,
        new_loop: Callable[[], Loop],
        starts: Sequence[Value],
        step: Callable[[Sequence[Value], Poly], list[Value]],
    ) -> tuple[list[Form], list[list[Value]]]:
        """The state at the end, and for each entry the values that read it at the beginning of a step."""
        levels, forms = self.levels, [start.form for start in starts]
        begin = levels.greatest(levels.top(form) for form in forms)
        known = self._known(forms, begin)
        while True:
            loop = new_loop()
            loop.begin, count = begin, loop.count
            loop.index = Symbol(loop, highs=[[count - 1]])
            now = Symbol(loop, lows=[[begin]])
            loop.now, loop.end = now.poly, Symbol(loop.parent, lows=[[begin]]).poly
            states = {
                i: State(
                    form,
                    first=now.poly if i in known.level else NIL,
                    top=now.poly,
                    is_sure=i in known.sure,
                    home=loop,
                    driven=loop.driven | {loop},
                )
                for i, form in enumerate(forms)
                if i not in known.numbers
            }
            loop.apart = {
                frozenset((states[i], states[j])) for i, j in known.apart if {i, j} <= states.keys()
            }
            given = [
                Value(alone(states[i]))
                if i in states
                else self._entry(fold, loop, i, start, loop.index.poly, loop)
                for i, start in enumerate(starts)
            ]
            self.scope.append(loop)
            results = step(given, loop.index.poly)
            self.scope.pop()
            loop.next = levels.greatest([loop.now, *(levels.top(result.form) for result in results)])
            highs = above(loop.next, lambda s: s is not now and within([loop])(s))  # noqa: B023
            fixed = [high for high in highs if now not in high.symbols and not at_most(high, begin)]
            if fixed:
                # What does not depend on the state is ready before the loop begins.
                begin = levels.greatest([begin, *fixed])
                known &= self._known(forms, begin)
            elif (kept := known & self._known([result.form for result in results], loop.next)) != known:
                known = kept
            else:
                break

        strides = highest([NIL, *(high - loop.now for high in highs if now in high.symbols)])
        least = next(s for s in [*strides, UNITY, NIL] if at_most(loop.now + s, loop.next))
        now.lows, now.highs = (
            [[begin + loop.index.poly * least]],
            [[begin + loop.index.poly * s for s in strides]],
        )
        now.compared.clear()
        low, ends = begin + count * least, [begin + count * stride for stride in strides]
        loop.end = low if ends == [low] else Symbol(loop.parent, [[low]], [ends]).poly
        loop.states = list(states.values())
        levels.forget_meetings()
        for i, state in states.items():
            state.result = results[i].form
        units = [a for a in reached(r.form for r in results) if isinstance(a, Unit) and loop in a.driven]
        loop.is_ordered = all(at_most(loop.now + 1, unit.top) for unit in units)

        readers = [[value] for value in given]
        for result, group in zip(results, readers, strict=True):
            result.passes.append(group)
        return [
            alone(self._end(states[i], loop, loop.end if i in known.level else self._first(states[i], loop)))
            if i in states
            else self._entry(fold, loop, i, start, count, loop.parent).form
            for i, start in enumerate(starts)
        ], readers

    def _entry(
        self, fold: Fold, loop: Loop, place: int, start: Value, steps: Poly, home: Loop | None
    ) -> Value:
        """An entry of the state that is a number, after some steps."""
        closed = _closed(self, fold, place, start, steps)
        return number(self.numbers.unknown((loop, place, home), home) if closed is None else closed)

    def _first(self, state: State, loop: Loop) -> Poly:
        """A level below which the entry has no source at any step."""
        own: list[Any] = [state]
        atoms = graph.walk(own, lambda atom: atom.parts if atom in loop.states else ())
        lows = [low for atom in atoms if atom not in loop.states for low in below(atom.first, within([loop]))]
        return self.levels.least([loop.begin, *lows])

    @staticmethod
    def _end(state: State, loop: Loop, first: Poly) -> End:
        return End(
            state, first=first, top=loop.end, is_sure=state.is_sure, home=loop.parent, driven=loop.driven
        )

    def _tree(self, tree: Tree, run: Run, captured: Sequence[Any]) -> Value:
        read_often(captured)
        self.reaches(run.count + len(run.listed), 2)
        if run.count.value is not None:
            items = [*(run.item(as_poly(index)) for index in range(int(run.count.value))), *run.listed]
            if not items and not self.scope:
                raise NoNet
            joined: Value = halved(
                lambda a, b: self.apply(tree.function, [a, b, *captured])[0], items or [number(NIL)]
            )
            return joined
        if run.listed or run.count.home or not at_most(UNITY, run.count):
            raise ValueError("the size of a tree can be derived only if sizes alone give its number of items")
        levels, around = self.levels, self.around([run, *captured])
        leaves = Loop(*around, run.count, UNITY, is_taken=True)
        leaves.index = Symbol(leaves, highs=[[run.count - 1]])
        self.scope.append(leaves)
        leaf = run.item(leaves.index.poly)
        self.scope.pop()
        leaves.end = levels.greatest(above(levels.top(leaf.form), within([leaves])))
        # Subtrees over different inputs, which read nothing else, have no source in common.
        is_item = len(leaf.form.terms) == 1 and all(
            isinstance(item, Input) and is_injective(item.index, leaves) for item in leaf.form.terms
        )
        is_apart = is_item and all(value.is_number for value in captured)
        is_sure, is_level = levels.is_sure(leaf.form), at_most(levels.top(leaf.form), levels.first(leaf.form))
        while True:
            loop = Loop(*around, run.count - 1, self.numbers.rounds(run.count), is_tree=True)
            loop.end = Symbol(loop.parent).poly
            tops = [Symbol(loop), Symbol(loop)]
            loop.states = [
                State(
                    leaf.form,
                    first=top.poly if is_level else NIL,
                    top=top.poly,
                    is_sure=is_sure,
                    home=loop,
                    driven=loop.driven | {loop},
                )
                for top in tops
            ]
            loop.apart = {frozenset(loop.states)} if is_apart else set()
            given = [Value(alone(state)) for state in loop.states]
            self.scope.append(loop)
            (result,) = self.apply(tree.function, [*given, *captured])
            self.scope.pop()
            top = levels.top(result.form)
            kept = (
                is_sure and levels.is_sure(result.form),
                is_level and at_most(top, levels.first(result.form)),
            )
            if kept == (is_sure, is_level):
                break
            is_sure, is_level = kept

        highs = above(top, lambda s: s not in tops and within([loop])(s))
        base = highest([leaves.end, *(high for high in highs if high.home is not loop)])
        strides = highest(
            [NIL, *(high.replaced(dict.fromkeys(tops, NIL)) for high in highs if high.home is loop)]
        )
        ends = [start + loop.rounds * stride for start, stride in product(base, strides)]
        loop.end = leaves.end = Symbol(loop.parent, highs=[ends]).poly
        for symbol, state in zip(tops, loop.states, strict=True):
            symbol.highs, state.result = [ends], result.form
            symbol.compared.clear()
        levels.forget_meetings()
        end = Value(alone(self._end(loop.states[0], loop, loop.end if is_level else NIL)))
        leaf.passes.append([*given, end])
        result.passes.append([*given, end])
        return end


def _closed(reader: Reader, fold: Fold, place: int, start: Value, steps: Poly) -> Poly | None:
    """A number after some steps, if each multiplies it by a constant or adds one."""
    result, own = fold.function.results[place], fold.function.inputs[place]
    if result is own:
        return start.form.offset
    if (ratio := fold.ratio(place)) is not None:
        return start.form.offset * reader.numbers.power(ratio, steps)
    is_counter = isinstance(result, Sum) and result.weights == (ONE,) and result.children[0] is own
    return start.form.offset + steps * result.offset if is_counter else None


def _is_sequential(fold: Fold) -> bool:
    """Whether the state may go into a ReLU."""
    touched = set(fold.function.inputs[: len(fold.function.results)])
    for node in fold.function.order:
        if any(child in touched for child in node.children):
            if not isinstance(node, Sum | Product):
                return True
            touched.add(node)
    return False
