"""For a claim about probabilities, a piecewise-linear condition on the logits that implies it.

Orders, and thresholds that a rational logit meets, give an equivalent condition. Another threshold on one logit is
moved a little to the safe side. A sum of several terms takes an envelope for each.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from exactnets.core import graph
from exactnets.core.claims import Claim, Comparison, Connective, all_of, any_of, implies, parts
from exactnets.core.expr import ONE, ZERO, Expr, Output, Relu, affine
from exactnets.core.reals import Real
from exactnets.core.smooth import Smooth, exp
from exactnets.core.squashing import SquashCall
from exactnets.prover.squashing.envelopes import FURTHEST, Envelope, beyond, exp_bound
from exactnets.prover.squashing.gaps import Gap, Reader
from exactnets.prover.squashing.hints import (
    Hint,
    Law,
    Link,
    Open,
    Taylor,
    logarithm,
    product,
    quotient,
    rises,
)
from exactnets.prover.statement import Point

FIRST_BITS = 48
"""A double still holds a threshold with this many bits after the point."""
_FEW_TERMS, _FEW_KNOTS = 4, 24
Terms = Sequence[tuple[Fraction, Gap]]
"""Weights, each with the argument of its function."""


class _Drawn(NamedTuple):
    envelope: Envelope
    argument: Expr
    weight: Fraction


class _Powers(NamedTuple):
    logits: list[Gap]
    powers: list[Expr]
    total: Expr
    link: Link


class Conditions:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.bits = reader, FIRST_BITS
        self.unread: list[Claim] = []
        """The comparisons for which no condition is known, and so "false" was taken."""
        self._drawn: dict[Hashable, _Drawn] = {}
        self._shared: dict[Envelope, Envelope] = {}
        self._sums: dict[SquashCall, _Powers] = {}
        # These three are about the comparison at hand.
        self._current: Claim = all_of([])
        self._hints: list[Hint] = []
        self._premises: dict[SquashCall, Link] = {}

    def implying(self, claim: Claim) -> tuple[Claim, list[Link]]:
        """The condition, and for each comparison why its own condition implies it."""
        links: list[Link] = []
        found: dict[tuple[Claim, bool], Claim] = {}

        def condition(part: Any, holds: bool) -> Claim:
            if (part, holds) not in found:
                self.reader.tick(10)
                found[part, holds] = anew(part, holds)
            return found[part, holds]

        def anew(part: Any, holds: bool) -> Claim:
            meant = part if holds else ~part
            if not self.reader.height(part):
                return meant  # type: ignore[no-any-return]
            if isinstance(part, Connective):
                is_turned = part.word in ("not", "implies")
                own = [
                    condition(child, holds != (is_turned and not i)) for i, child in enumerate(part.children)
                ]
                return _joined((part.word == "and") == holds, own)
            self._current, self._hints, self._premises = meant, [], {}
            enough = self._compared(part, holds) if isinstance(part, Comparison) else self._unknown()
            premises = [premise for premise, _ in self._premises.values()]
            links.append((implies([*premises, enough], meant), self._hints))
            return enough

        enough = condition(claim, True)
        return enough, [*(powers.link for powers in self._sums.values()), *links]

    def refine(self, point: Point, *, more_bits: bool) -> None:
        """Draw the envelopes closer at a point, where they are among the furthest off."""
        self.bits += self.bits // 2 * more_bits
        values = graph.evaluate([drawn.argument for drawn in self._drawn.values()], point)
        places = [Real.of(value).near(self.bits + 16) for value in values]
        errors = [d.weight * d.envelope.error(x) for d, x in zip(self._drawn.values(), places, strict=True)]
        least = max(errors, default=ZERO) / 8
        are_many = sum(error >= least for error in errors) > _FEW_TERMS
        for (key, drawn), x, error in zip(list(self._drawn.items()), places, errors, strict=True):
            self.reader.tick(50 * len(drawn.envelope.knots))
            closer = replace(drawn.envelope, bits=self.bits)
            if error >= least:
                # Terms that are refined alike share one lemma.
                closer = closer.halved() if are_many and len(closer.knots) < _FEW_KNOTS else closer.closer(x)
            self._drawn[key] = drawn._replace(envelope=self._shared.setdefault(closer, closer))

    def _unknown(self) -> Claim:
        self.unread.append(self._current)
        return any_of([])

    def _compared(self, claim: Comparison, holds: bool) -> Claim:
        left, right = map(self.reader.gap, claim.children)
        gap = right.less(left)
        if claim.relation == "==":
            return _joined(holds, [self._positive(gap.times(sign), not holds) for sign in (1, -1)])
        return self._positive(gap.times(1 if holds else -1), (claim.relation == "<") == holds)

    def _positive(self, gap: Gap, strict: bool) -> Claim:
        """A condition for gap >= 0, or for gap > 0. So are those of the methods below, for their own sums."""
        height, read = self.reader.height, self.reader.gap
        self.reader.tick(20 + len(gap.terms))
        curved = {term: weight for term, weight in gap.terms.items() if height(term)}
        plain = Gap(gap.offset, {term: weight for term, weight in gap.terms.items() if term not in curved})
        if not curved:
            return _signed(gap.expr(), strict) if gap.terms else _known(gap.offset, strict)
        if relus := [term for term in curved if isinstance(term, Relu)]:
            # The outermost first, so that a maximum falls into one case for each of its arguments.
            rest = gap.without(relu := max(relus, key=height))
            self._hints.append(Open([relu]))
            cases = rest, Gap.total([(1, rest), (curved[relu], read(relu.children[0]))])
            return _joined(curved[relu] < 0, [self._positive(case, strict) for case in cases])
        if all(isinstance(term, Smooth) and term.name == "tanh" for term in curved):
            terms = [(weight, read(term.children[0])) for term, weight in curved.items()]
            if not any(height(term.children[0]) for term in curved):
                return self._tanhs(plain, terms, strict)
        call, *others = {self.reader.same(t.call) if isinstance(t, Output) else t: None for t in curved}
        if isinstance(call, SquashCall) and not others and not any(map(height, call.children)):
            if call.function.name == "log_softmax":
                return self._log_sum(plain, curved[call], call, strict)
            if not plain.terms:
                return self._softmax(gap.offset, {t.index: w for t, w in curved.items()}, call, strict)
        return self._unknown()

    def _softmax(
        self, offset: Fraction, weights: dict[int, Fraction], call: SquashCall, strict: bool
    ) -> Claim:
        """Times the sum of all exponentials, and over one of them, it is a sum of exponentials of differences."""
        logits, powers, total, _ = self._powers(call)
        self._hints.append(quotient(affine((w, powers[i]) for i, w in weights.items()), offset, total))
        places = range(len(logits)) if offset else weights
        terms = [(weight, logits[i]) for i in places if (weight := offset + weights.get(i, 0))]
        above, below = ([z for weight, z in terms if sign * weight > 0] for sign in (1, -1))
        if not (above and below):
            self._hints += [Law("exp sign", [z.expr()]) for _, z in terms]
            return _known(len(above) - len(below), strict)
        if len(terms) == 2 and terms[0][0] == -terms[1][0]:
            return self._order("exp", ONE, above[0], below[0], strict)
        # The largest of several terms with one sign may be any of them.
        bases = below if len(below) == 1 < len(above) else above
        return _joined(False, [self._over(base, terms, strict) for base in bases])

    def _log_sum(self, plain: Gap, weight: Fraction, call: SquashCall, strict: bool) -> Claim:
        """The logarithm of a sum is below a level where the sum is below the level's exponential."""
        level, sign = plain.times(-1 / weight), Fraction(1 if weight > 0 else -1)
        logits, _, total, _ = self._powers(call)
        self._hints.append(logarithm(level.expr(), total))
        return self._over(level, [(-sign, level), *((sign, z) for z in logits)], strict)

    def _powers(self, call: SquashCall) -> _Powers:
        """That their sum is positive is proved once for all comparisons."""
        if call not in self._sums:
            logits = list(map(self.reader.gap, call.children))
            powers = [exp(z.expr()) for z in logits]
            total = affine((ONE, power) for power in powers)
            hints = [Law("exp sign", power.children) for power in powers]
            self._sums[call] = _Powers(logits, powers, total, (total > 0, hints))
        self._premises[call] = self._sums[call].link
        return self._sums[call]

    def _over(self, base: Gap, terms: Terms, strict: bool) -> Claim:
        """For the sum of weight * exp(z), which is divided by exp(base)."""
        shifted, b = [(weight, z.less(base)) for weight, z in terms], base.expr()
        arguments = [u.expr() for _, u in shifted]
        total = affine((weight, exp(u)) for (weight, _), u in zip(shifted, arguments, strict=True))
        self._hints += [Law("exp sign", [b]), product(exp(b), total)]
        self._hints += [hint for u in arguments for hint in (Law("exp sum", [u, b]), Law("exp sign", [u]))]
        fixed = [(weight, u.offset) for weight, u in shifted if not u.terms]
        if any(weight < 0 and x > FURTHEST for weight, x in fixed):
            return any_of([])
        offset = sum((weight * self._exp_of(x, -1 if weight > 0 else 1) for weight, x in fixed), ZERO)
        return self._exps(offset, [(weight, u) for weight, u in shifted if u.terms], strict)

    def _exp_of(self, x: Fraction, side: int) -> Fraction:
        """A bound above exp(x) or below it. Near 0 it is the distance from 1 that needs the bits."""
        if side < 0 and x < -FURTHEST:
            return ZERO
        if abs(x) > FURTHEST:
            self._hints.append(Taylor("exp", [x, -side * FURTHEST], 1))
            x = Fraction(-side * FURTHEST)
        near = max(x.denominator.bit_length() - x.numerator.bit_length(), 0)
        value, hint = exp_bound(x, side, self.bits + near)
        self._hints.append(hint)
        return value

    def _exps(self, offset: Fraction, terms: Terms, strict: bool) -> Claim:
        """For offset + the sum of weight * exp(u)."""
        signs = {weight > 0 for weight, _ in terms} | ({offset > 0} if offset else set())
        if len(signs) < 2:
            return _known(sum(1 if sign else -1 for sign in signs), strict)
        if len(terms) == 1:
            return self._threshold("exp", *terms[0], -offset / terms[0][0], strict)
        # No term needs to pass this level, if the base is the largest of the positive ones.
        gains = sum((weight for weight, _ in terms if weight > 0), max(offset, ZERO))
        level = gains if any(weight < 0 for weight, _ in terms) else -offset
        lines, guards = [], []
        for weight, u in terms:
            first = Envelope.of_exp(-1 if weight > 0 else 1, level / abs(weight), len(terms), self.bits)
            envelope, argument = self._envelope(first, u, abs(weight) / level)
            lines.append((weight / level, envelope(argument)))
            guards += [argument <= envelope.knots[-1]] if weight < 0 else []
        # Without positive terms, the sum itself keeps each argument before its last knot.
        return all_of(
            [_signed(affine(lines, offset / level), strict), *(guards if len(guards) < len(terms) else [])]
        )

    def _tanhs(self, plain: Gap, terms: Terms, strict: bool) -> Claim:
        """For plain + the sum of weight * tanh(u)."""
        self._hints += [Law("tanh range", [u.expr()]) for _, u in terms]
        (weight, u), (other, v) = terms[0], terms[-1]
        if not plain.terms:
            if abs(plain.offset) >= sum(abs(w) for w, _ in terms):
                return _known(plain.offset, strict)
            if len(terms) == 1:
                return self._threshold("tanh", weight, u, -plain.offset / weight, strict)
            if len(terms) == 2 and abs(weight) == abs(other) and not plain.offset:
                self._hints.append(Law("tanh odd", [v.expr()]))
                return self._order("tanh", weight, u, v.times(-other / weight), strict)
        lines = []
        for weight, u in terms:
            envelope, argument = self._envelope(
                Envelope.of_tanh(-1 if weight > 0 else 1, self.bits), u, abs(weight)
            )
            lines.append((weight, envelope(argument)))
        return _signed(plain.expr() + affine(lines), strict)

    def _order(self, name: str, weight: Fraction, u: Gap, v: Gap, strict: bool) -> Claim:
        """For weight * (f(u) - f(v)), where f rises."""
        high, low = (u, v) if weight > 0 else (v, u)
        self._hints.append(rises[name](high.expr(), low.expr()))
        return self._positive(high.less(low), strict)

    def _threshold(self, name: str, weight: Fraction, u: Gap, level: Fraction, strict: bool) -> Claim:
        """For weight * (f(u) - level), where f takes that level."""
        if level == (name == "exp"):
            return self._order(name, weight, u, Gap(ZERO, {}), strict)
        side = 1 if weight > 0 else -1
        end = beyond(lambda z: z.log() if name == "exp" else z.atanh(), level, side, self.bits)
        ends = (end, None) if side > 0 else (None, end)
        self._hints.append(
            Taylor(name, [u.expr(), 0], 0, ends, self.bits + level.denominator.bit_length() + FIRST_BITS)
        )
        return self._positive(u.less(Gap(end, {})).times(side), False)

    def _envelope(self, first: Envelope, u: Gap, weight: Fraction) -> tuple[Envelope, Expr]:
        """The envelope for this term as far as it has been refined."""
        key = first.name, first.side, first.knots, u.key()
        if key not in self._drawn:
            self._drawn[key] = _Drawn(self._shared.setdefault(first, first), u.expr(), weight)
        envelope, argument, _ = self._drawn[key]
        self.reader.tick(20 * len(envelope.knots))
        self._hints.append(envelope.fact(argument))
        return envelope, argument


def _signed(value: Expr, strict: bool) -> Claim:
    return value > 0 if strict else value >= 0


def _known(value: Any, strict: bool) -> Claim:
    return all_of([]) if value > 0 or (value == 0 and not strict) else any_of([])


def _joined(is_all: bool, claims: Iterable[Claim]) -> Claim:
    """Their "and" or their "or", where one that is known decides it or drops out."""
    listed = list(claims)
    deciding = [claim for claim in listed if not parts(claim, "or" if is_all else "and")]
    return deciding[0] if deciding else (all_of if is_all else any_of)(listed)
