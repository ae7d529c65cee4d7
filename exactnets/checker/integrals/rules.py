"""The rules for integrals. An integral is Lebesgue's, and stands for 0 if it does not exist.

So each rule first makes sure that the integrals which it adds up do exist. A condition on all points is a `forall`,
which the proof goes on to show with the kernel's own rules.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from ..cells.rule import read_plane
from ..data import require
from ..logic import (
    Atoms,
    Branches,
    Context,
    Formula,
    Origin,
    Poly,
    Refutation,
    Rule,
    Run,
    combine,
    join,
    multiply,
    subtract,
)
from ..logic.terms import expect
from .values import enclose

_TAME = {"variable", "placeholder", "index", "relu", "root", "floor", "call", "fold", "tree"}


class _Integral:
    def __init__(self, refutation: Refutation, term: int) -> None:
        atom, evaluator = refutation.atom(term), refutation.evaluator
        require(refutation.atoms.kinds[atom] == "integral", "a term is not an integral")
        self.value, self.origin = refutation.atoms.poly(atom), refutation.origin(term)
        self._evaluator = evaluator.context.evaluator(
            list(self.origin.definitions), evaluator.atoms, evaluator.whole
        )

    def at(self, point: Sequence[Poly], depth: int) -> tuple[Formula, Poly]:
        """Whether a point lies in the region, and the integrand there."""
        region, value = self._evaluator.call(self.origin.function, [*point, *self.origin.operands[0]], depth)
        return region, value


def require_tame(origin: Origin, atoms: Atoms, context: Context) -> None:
    """Only if the integrand is measurable, and bounded on bounded sets, whatever the values that it captured.

    It is run on new atoms, with an unknown for each captured value, so that all that it applies is in view, also in the
    steps of loops. An atom made of those unknowns alone is a constant. Each other must be a Borel function, bounded on
    bounded sets, of the point and the placeholders. Sums, products, floors and continuous functions keep that so. A
    loop does, since on a bounded set its count takes finitely many values. So does any function of whole numbers.
    """
    own = context.atoms()
    nets = [context.net(definition).digest for definition in origin.definitions if "blocks" in definition]
    evaluator, captured = context.evaluator(list(origin.definitions), own, nets), list[Poly | Run]()
    for value in origin.operands[0]:
        if isinstance(value, Run):
            unknown = expect(evaluator.variable(f"function/{value.rank}"), Run)
            captured.append(unknown._replace(count=own.new("length")))
        else:
            captured.append(own.new("integer" if atoms.is_integer(expect(value, dict)) else "variable"))
    constants = set(range(first := len(own.kinds)))
    evaluator.call(origin.function, [*(own.new("variable") for _ in range(origin.n_bound)), *captured])
    for atom, kind in enumerate(own.kinds[first:], first):
        arguments = own.origins[atom].arguments if atom in own.origins else [own.arguments[atom]]
        # What a loop or an integral captured is not among its arguments.
        is_plain = kind in ("relu", "root", "floor", "call", "reciprocal", "at", "smooth")
        if is_plain and all(constants.issuperset(monomial) for z in arguments for monomial in z):
            constants.add(atom)
        else:
            require(
                kind in _TAME
                or (kind == "smooth" and not _has_pole(own.origins[atom].head))
                or (is_plain and all(map(own.is_integer, arguments))),
                "an integrand is not seen to be integrable: what varies in it stands in a divisor, a logarithm, "
                "an arbitrary function, a quantifier or another integral",
            )


def _has_pole(head: Any) -> bool:
    name, exponent = head
    return bool(name == "log" or (name == "pow" and exponent < 0))


def between(atoms: Atoms, value: Poly, low: Fraction, high: Fraction) -> list[Formula]:
    above, below = subtract(value, atoms.constant(low)), subtract(atoms.constant(high), value)
    return [Formula("==", above)] if low == high else [Formula(">=", above), Formula(">=", below)]


def integrate(refutation: Refutation, term: int, cuts: list[list[str]]) -> Branches:
    """An integral is the sum of those over its cells; see `values`."""
    integral, atoms = _Integral(refutation, term), refutation.atoms
    axes = [atoms.new("variable") for _ in range(integral.origin.n_bound)]
    planes = [read_plane(cut, len(axes)) for cut in cuts]
    ends = enclose(atoms, axes, *integral.at(axes, 0), refutation.tick, lambda curves: planes)
    return [between(atoms, integral.value, *ends)]


def pieces(refutation: Refutation, term: int, points: list[int], flips: list[bool]) -> Branches:
    """Split an integral in one variable at rising points, and carry each piece onto [0, 1], forwards or backwards.

    Let the region hold all between the first point and the last, and the integrand vanish on what else it holds. Then,
    but for those two points, the integral is one over that interval. It exists, since the integrand is tame, and is the
    sum of those over the pieces. On [a, b] put x = a + (b - a) s or x = b - (b - a) s. If a = b, both sides are 0.
    """
    integral, atoms, loops = _Integral(refutation, term), refutation.atoms, refutation.evaluator.loops
    ends = [expect(value, dict) for value in refutation.values(points)]
    require(integral.origin.n_bound == 1, "only an integral in one variable has pieces")
    require([type(flip) for flip in flips] + [bool] == [bool] * len(ends), "each piece needs a direction")
    require_tame(integral.origin, atoms, refutation.evaluator.context)

    def fits(point: Sequence[Poly], depth: int) -> Formula:
        region, value = integral.at(point, depth)
        gaps = subtract(point[0], ends[0]), subtract(ends[-1], point[0])
        inside, within = (join("and", [Formula(word, gap) for gap in gaps]) for word in (">", ">="))
        is_idle = join("or", [region.negated(), Formula("==", value)])
        return join("and", [join("or", [inside.negated(), region]), join("or", [within, is_idle])])

    def carried(a: Poly, b: Poly, flip: bool, point: Sequence[Poly], depth: int) -> tuple[Formula, Poly]:
        (s,), length = point, subtract(b, a)
        x = combine([(1, b if flip else a), (-1 if flip else 1, multiply(length, s))])
        unit = join("and", [Formula(">=", s), Formula(">=", subtract(atoms.one, s))])
        return unit, multiply(length, integral.at([x], depth)[1])

    total = combine(
        (1, loops.integral(partial(carried, a, b, flip), 1, Origin(), 0))
        for (a, b), flip in zip(pairwise(ends), flips, strict=True)
    )
    unmet = [loops.for_all(fits, 1, Origin(), 0).negated()]
    unmet += [Formula(">", subtract(a, b)) for a, b in pairwise(ends)]
    return [[join("or", [*unmet, Formula("==", subtract(integral.value, total))])]]


def compare(refutation: Refutation, word: str, terms: list[int], weights: list[int]) -> Branches:
    """If a weighted sum of integrands has a sign throughout their one region, so has that sum of their integrals.

    The region is bounded, but for a set of no volume, and the integrands are tame. So all the integrals exist, and the
    weights, which are terms and so do not hold the point, may be moved inside. A strict sign needs some volume.
    """
    integrals, atoms = [_Integral(refutation, term) for term in expect(terms, list)], refutation.atoms
    factors = [expect(value, dict) for value in refutation.values(weights)]
    require(word in (">=", ">", "=="), "a formula has an unknown word")
    axes = [atoms.new("variable") for _ in range(integrals[0].origin.n_bound)]
    region = integrals[0].at(axes, 0)[0]
    for integral in integrals:
        is_same = integral.origin.n_bound == len(axes) and integral.at(axes, 0)[0].key() == region.key()
        require(is_same, "the integrals are not over one region")
        require_tame(integral.origin, atoms, refutation.evaluator.context)
    least_volume, _ = enclose(atoms, axes, region, atoms.one, refutation.tick)
    require(word != ">" or least_volume > 0, "a region is not seen to have any volume")

    def signed(values: Sequence[Poly]) -> Formula:
        return Formula(word, combine((1, multiply(*pair)) for pair in zip(factors, values, strict=True)))

    def holds(point: Sequence[Poly], depth: int) -> Formula:
        regions, values = zip(*(integral.at(point, depth) for integral in integrals), strict=True)
        return join("or", [regions[0].negated(), signed(values)])

    throughout = refutation.evaluator.loops.for_all(holds, len(axes), Origin(), 0)
    return [[join("or", [throughout.negated(), signed([integral.value for integral in integrals])])]]


RULES: dict[str, Rule] = {"integrate": integrate, "pieces": pieces, "compare": compare}
