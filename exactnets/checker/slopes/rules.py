"""The rules `twins` and `slopes`. `exact.py` says why a leaf's bounds hold.

From leaves to pairs of points. Let the Jacobian J of F have |J v| <= L |v|, or no negative entry, at each generic point
of the box, for the v that move only some inputs. The other points lie in finitely many hyperplanes of the box, as do
the leaves that are thin. Take x and y in the box. The box is convex, so the segment between them lies in it, though it
may cross many leaves. If x and y lie in none of the hyperplanes, the segment meets those in finitely many points, so
F(y) - F(x) is a mean of some J (y - x), and the conclusion holds. Such pairs are dense among all pairs that agree on
the other inputs, and F is continuous, so it holds for all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import inf
from typing import Any

from ..bounds import HUGE, Layout, is_end
from ..data import pick, require
from ..logic import (
    Atoms,
    Branches,
    Context,
    Formula,
    Monomial,
    Poly,
    Refutation,
    combine,
    key,
    multiply,
    negative,
    subtract,
)
from .exact import Ends, Exact
from .gains import KINDS, RISING, is_within
from .trees import Cuts, rounds

Leaf = tuple[Cuts, Any]


class Arithmetic:
    """The answers for each leaf in turn, which are None for an empty one. `doubles` has a quicker kind."""

    is_exact = True

    def __init__(self, layout: Layout, context: Context) -> None:
        self.layout, self.context = layout, context

    @cached_property
    def exact(self) -> Exact:
        return Exact(self.layout)

    def tops(self, found: list[Leaf], partners: dict[int, int]) -> Iterator[Any]:
        """The tops of the leaf's sums of rows."""
        for cuts, sums in found:
            yield (ranges := self.exact.ranges(cuts)) and self.exact.tops(ranges, partners, sums)

    def slopes(self, found: list[Leaf], axes: list[int], method: str) -> Iterator[tuple[Ends, Any] | None]:
        """The ranges, and by the method: the gradients, a norm, or whether the leaf's pulls show it to be empty."""
        for cuts, _ in found:
            if (ranges := self.exact.ranges(cuts)) is None or method == "thin":
                yield ranges and (ranges, False)
            elif method == "norms":
                yield ranges, self.exact.norm(ranges, axes)
            else:
                yield ranges, self.exact.gradients(ranges, axes, method == "lines")

    def enclosures(self, ranges: Ends, gradients: Ends, axes: list[int], method: str) -> Iterator[Ends]:
        """What `slopes` found of the gradients, in rationals; and then narrower ones, if that was rounded."""
        if self.is_exact:
            yield gradients
            return
        number = self.layout.atoms.number
        low, high = ([[number(*end.as_integer_ratio()) for end in row] for row in ends] for ends in gradients)
        yield Ends(low, high)
        # No rounding gets past a tie. Both enclosures hold, so each entry may take the better ends.
        for substitute in (False, True) if method == "lines" else (False,):
            exact = self.exact.gradients(ranges, axes, substitute)
            low = [list(map(max, *rows)) for rows in zip(low, exact.low, strict=True)]
            high = [list(map(min, *rows)) for rows in zip(high, exact.high, strict=True)]
            yield Ends(low, high)


def twins(
    refutation: Refutation,
    facts: list[int],
    levels: list[list[int]],
    pairs: list[list[int]],
    tree: list[Any],
    *,
    arithmetic: type[Arithmetic] = Arithmetic,
) -> Branches:
    """On each leaf, each case has a sum of its rows that is negative."""
    context, listed = refutation.evaluator.context, [pick(refutation.facts, index) for index in facts]
    atoms = [list(map(refutation.atom, level)) for level in levels]
    layout = Layout(refutation.atoms, listed, atoms, context.tick)
    for a, b in pairs:
        require(layout.is_relu(a) and layout.is_relu(b) and a < b, "a pair is two ReLUs in order")
    require(len({j for pair in pairs for j in pair}) == 2 * len(pairs), "a ReLU is in two pairs")
    net, partners = arithmetic(layout, context), {later: earlier for earlier, later in pairs}
    for leaves in rounds(tree, layout):
        found = [(cuts, _sums(layout, own)) for cuts, own in leaves]
        for _, tops in zip(found, net.tops(found, partners), strict=True):
            require(tops is None or all(top < 0 for top in tops), "the twins leave a case open")
    return []


def _sums(layout: Layout, own: list[Any]) -> list[dict[int, float]]:
    require(len(own) == len(layout.cases), "a leaf needs multipliers for each case")
    for weight in (weight for weights in own for weight in weights):
        require(
            type(weight) in (int, float) and 0 <= weight <= HUGE,
            "a multiplier is a number from 0 to 2^100",
        )
    sums = [
        zip(rows, map(float, weights), strict=True) for rows, weights in zip(layout.cases, own, strict=True)
    ]
    return list(map(dict, sums))


class Sides:
    """A function F, laid out as a net from the inputs x on a box that holds both x and the other point y."""

    def __init__(
        self,
        atoms: Atoms,
        facts: Sequence[Formula],
        levels: list[list[int]],
        others: list[int],
        outputs: list[Poly],
        tick: Callable[[], None],
    ) -> None:
        self.atoms, self.levels, self.others, self.outputs = atoms, levels, others, outputs
        require(
            outputs and all(atoms.kinds[x] == "variable" for x in levels[0] + others),
            "slopes takes variables",
        )
        self.known = [f.poly for f in facts if f.word in (">=", ">", "==")]
        self.known += [negative(f.poly) for f in facts if f.word == "=="]
        self.keys = {key(poly) for poly in self.known if len(poly) == 2}
        self.steps = [subtract(atoms.poly(y), atoms.poly(x)) for x, y in zip(levels[0], others, strict=True)]
        self.axes = [
            i for i, step in enumerate(self.steps) if not (self.rises(step) and self.rises(negative(step)))
        ]
        """The inputs along which the points may differ."""
        self.box = self._box()
        walls = [
            Formula(">=", combine([(side, atoms.poly(x)), (-side * end, atoms.one)]))
            for x, ends in zip(levels[0], self.box or [(0, 0)] * len(others), strict=True)
            for side, end in zip((1, -1), ends, strict=True)
        ]
        rows = Formula("and", {}, tuple(Formula(">=", output) for output in outputs))
        self.layout = Layout(atoms, [*walls, Formula("or", {}, (rows,))], levels, tick)
        if self.box is None:
            self.layout.low, self.layout.high = [-inf] * len(others), [inf] * len(others)
        else:
            self.axes = [i for i in self.axes if self.box[i][0] < self.box[i][1]]

    def rises(self, step: Poly) -> bool:
        return not step or key(step) in self.keys

    def _box(self) -> list[tuple[Any, Any]] | None:
        """None, for all of space, if some end is missing."""
        ends: dict[tuple[int, bool], Any] = {}
        for poly in self.known:
            if poly and len(monomial := max(poly)) == 1 and is_end(self.atoms, poly):
                end, place = -poly.get((), 0) / poly[monomial], (monomial[0], poly[monomial] > 0)
                ends[place] = (max if place[1] else min)(end, ends.get(place, end))
        pairs = list(zip(self.levels[0], self.others, strict=True))
        if any((x, side) not in ends for pair in pairs for x in pair for side in (True, False)):
            return None
        return [(min(ends[x, True], ends[y, True]), max(ends[x, False], ends[y, False])) for x, y in pairs]

    def changes(self) -> list[Poly]:
        """F(y) - F(x). The layout has seen to it that all is linear in the atoms of earlier levels."""
        atoms = self.atoms
        image: dict[Monomial, Poly] = {(): atoms.one}
        image |= {(x,): atoms.poly(y) for x, y in zip(self.levels[0], self.others, strict=True)}

        def moved(poly: Poly) -> Poly:
            self.layout.tick()
            return combine((weight, image[monomial]) for monomial, weight in poly.items())

        for atom in (atom for level in self.levels[1:] for atom in level):
            if atoms.kinds[atom] == "relu":
                image[atom,] = atoms.relu(moved(atoms.arguments[atom]))
            else:
                origin = atoms.origins[atom]
                arguments = list(map(moved, origin.arguments))
                called = origin._replace(arguments=arguments, operands=arguments)
                values = atoms.applied("call", len(origin.outputs), called)
                image |= {(output,): value for output, value in zip(origin.outputs, values, strict=True)}
        return [subtract(moved(output), output) for output in self.outputs]


def size(atoms: Atoms, kind: str, polys: Iterable[Poly]) -> Poly:
    """A norm, or the square of the 2-norm. The largest size is found in rounds, where neighbours meet."""
    if kind == "2":
        return combine((1, multiply(poly, poly)) for poly in polys)
    sizes = [combine([(1, atoms.relu(poly)), (1, atoms.relu(negative(poly)))]) for poly in polys if poly]
    while kind == "inf" and len(sizes) > 1:
        pairs = zip(sizes[::2], sizes[1::2], strict=False)
        winners = [combine([(1, a), (1, atoms.relu(subtract(b, a)))]) for a, b in pairs]
        sizes = winners + sizes[2 * len(winners) :]
    return combine((1, poly) for poly in sizes)


def conclusion(sides: Sides, kind: str, bound: Any) -> list[Formula]:
    if kind == RISING:
        require(
            all(sides.rises(sides.steps[i]) for i in sides.axes), "no fact says that an input does not fall"
        )
        return [Formula(">=", change) for change in sides.changes()]
    moves, changes = size(sides.atoms, kind, sides.steps), size(sides.atoms, kind, sides.changes())
    return [Formula(">=", combine([(bound, moves), (-1, changes)]))]


def slopes(
    refutation: Refutation,
    levels: list[list[int]],
    others: list[int],
    outputs: list[Any],
    kind: str,
    limit: str,
    tree: list[Any],
    *,
    arithmetic: type[Arithmetic] = Arithmetic,
) -> Branches:
    """|F(y) - F(x)| <= L |y - x|, or F(y) >= F(x) for y >= x, since the Jacobian is so on each leaf."""
    context, bound = refutation.evaluator.context, refutation.evaluator.number(limit)
    require(kind in KINDS and bound >= 0, "slopes needs a known kind, and a bound that is not negative")
    sides = Sides(
        refutation.atoms,
        refutation.facts,
        [list(map(refutation.atom, level)) for level in levels],
        list(map(refutation.atom, others)),
        list(map(refutation.poly, outputs)),
        context.tick,
    )
    net = arithmetic(sides.layout, context)
    for leaves in rounds(tree, sides.layout):
        _require_within(refutation, sides, net, leaves, kind, bound)
    return [conclusion(sides, kind, bound)]


def _require_within(
    refutation: Refutation, sides: Sides, net: Arithmetic, leaves: list[Leaf], kind: str, bound: Any
) -> None:
    layout, context, number = sides.layout, net.context, refutation.atoms.number
    groups: dict[str, list[Leaf]] = {}
    for cuts, leaf in leaves:
        match leaf:
            case ["intervals" | "lines" | "norms" as method]:
                require(method != "norms" or kind == "2", "norms serve the 2-norm alone")
                groups.setdefault(method, []).append((cuts, None))
            case _:
                method, listed = leaf
                pulls = {j: refutation.evaluator.number(pull) for j, pull in listed}
                require(method == "thin" and pulls and sides.box, "a thin leaf needs pulls and a box")
                for j, pull in pulls.items():
                    require(layout.is_relu(j) and j in cuts, "a pull is on a ReLU that was not split")
                    require(cuts[j][0] >= 0 < pull or cuts[j][1] <= 0 > pull, "a pull has the wrong sign")
                groups.setdefault(method, []).append((cuts, pulls))

    for method, found in groups.items():
        for (_, pulls), answer in zip(found, net.slopes(found, sides.axes, method), strict=True):
            context.tick()
            if answer is None:
                continue
            ranges, value = answer
            if method == "thin":
                require(
                    value or net.exact.is_thin(ranges, sides.box or (), pulls),
                    "a leaf is not seen to be thin",
                )
            elif method == "norms":
                norm = value if net.is_exact else number(*value.as_integer_ratio())
                require(norm * norm <= bound, "the slopes on a leaf may pass the bound")
            else:
                enclosures = net.enclosures(ranges, value, sides.axes, method)
                holds = any(is_within(*ends, kind, bound, context.tick) for ends in enclosures)
                require(holds, "the slopes on a leaf may pass the bound")
