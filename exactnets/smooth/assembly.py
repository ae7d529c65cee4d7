"""From a design to its tree, with a bound on how far the tree is from the design's blend.

This is the net of Chui, Lin and Zhou's Section 3 and, with two levels that form |x|^2 under it, of Theorem 2.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple

from exactnets.core.balls import ball
from exactnets.core.expr import ONE, ZERO
from exactnets.core.powers_of_two import power_of_two_below
from exactnets.core.precision import working_precision
from exactnets.smooth.activations import named
from exactnets.smooth.blocks import SQUARE, Block, block, constant_neuron, places_for
from exactnets.smooth.design import Design, Method
from exactnets.smooth.rounding import above, magnitude, precision, rounded
from exactnets.smooth.tree import Level, Neuron, TreeNet

HALF = Fraction(1, 2)


class Blend(NamedTuple):
    """The upper two levels, and the blocks that they are made of."""

    levels: tuple[Level, ...]
    slack: Fraction
    pieces: list[Block]
    square: Block
    scale: Fraction


class Radius(NamedTuple):
    """The lower two levels. On the ball, their output plus the offset is within eta of |x|^2."""

    levels: tuple[Level, ...]
    offset: Fraction
    eta: Fraction
    sums: list[tuple[Fraction, Block]]
    """For each subtree of level 0, about its value at the origin, and the block that passes on the rest."""


@dataclass(frozen=True)
class Assembled:
    net: TreeNet
    slack: Fraction
    """On the whole domain the net is this close to the blend. It is about the design's tolerance at most."""
    blend: Blend
    radius: Radius | None


@lru_cache(maxsize=4)
def assemble(design: Design) -> Assembled:
    name, share = design.method.activation, design.tolerance / 3
    if design.dimension is None:
        blend = _blend_levels(design, ZERO, share)
        return Assembled(TreeNet(name, 1, blend.levels, "unit", design), blend.slack, blend, None)
    slope = _slope(design)
    # An error of at most 1/2 keeps t - 1/2 in [-1, 1], where the blocks hold.
    radius = _radius_levels(design.method, design.dimension, share / max(slope, 4 * share))
    assert radius.eta <= HALF
    blend = _blend_levels(design, radius.offset, share)
    net = TreeNet(name, design.dimension, radius.levels + blend.levels, "ball", design)
    return Assembled(net, blend.slack + slope * radius.eta, blend, radius)


def audited(net: TreeNet) -> Assembled:
    """Rebuild a net from its design, and raise unless every weight is the same."""
    if net.design is None:
        raise ValueError(
            "this tree has no design, so no bound is known for it; build it with radial_net or univariate_net"
        )
    built = assemble(net.design)
    if built.net != net:
        raise ValueError(
            f"rejected: {_first_difference(net, built.net)} is not what the net's design gives, so the net "
            "was edited and no bound holds for it; build it again, or drop the design to keep a plain tree"
        )
    return built


def _first_difference(net: TreeNet, expected: TreeNet) -> str:
    for k, levels in enumerate(zip_longest(net.levels, expected.levels, fillvalue=())):
        for j, subtrees in enumerate(zip_longest(*levels, fillvalue=())):
            for i, (found, wanted) in enumerate(zip_longest(*subtrees)):
                if found != wanted:
                    return f"the neuron levels[{k}][{j}][{i}]"
    return "the activation, the domain or a count"


def _slope(design: Design) -> Fraction:
    """A bound on |F'| for |t - 1/2| <= 1, from F' = the sum of b_j T_j' and of s_j' (T_j - T_(j+1))."""
    inside = max(sum((i * abs(u) for i, u in enumerate(p)), ZERO) for p in design.polynomials)
    jumps = sum(abs(u - v) for p, q in pairwise(design.polynomials) for u, v in zip(p, q, strict=True))
    return inside + jumps * 2 * design.n * design.steepness / named(design.method.activation).rho


def _blend_levels(design: Design, offset: Fraction, share: Fraction) -> Blend:
    """B times the sum of gate(P_j / B, b_j), where t = source 0 + offset and P_j is the block of T_j."""
    method, n, steepness = design.method, design.n, design.steepness
    blocks = [block(method, p, share) for p in design.polynomials]
    scale = 2 * power_of_two_below(max(sum(map(abs, p), share) for p in design.polynomials))
    square = block(method, SQUARE, share / (3 * (n + 1) * scale))

    def step(j: int, sign: int) -> list[Neuron]:
        bias = steepness * (2 * j + 1 - 2 * n * offset)
        return [Neuron(Fraction(sign), -2 * n * steepness, 0, bias)] if 0 <= j < n else []

    subtrees: list[tuple[Neuron, ...]] = []
    root: list[Neuron] = []
    for j, piece in enumerate(blocks):
        u, u_constant = piece.neurons(0, b=offset - HALF, a=1 / scale), piece.constant / scale
        v, v_constant = step(j, 1) + step(j - 1, -1), Fraction(j == n)
        for neurons, factor, constant, weight in (
            (u + v, HALF, u_constant + v_constant, 2 * scale),
            (u, ONE, u_constant, -scale / 2),
            (v, ONE, v_constant, -scale / 2),
        ):
            root += square.neurons(len(subtrees), factor, factor * constant, weight)
            subtrees.append(tuple(neurons))
    last, rounding = constant_neuron(method, (n + 1) * scale * square.constant, share)
    # The b_j are not negative and sum to 1, so the errors of the P_j do not add up.
    slack = max(piece.bound for piece in blocks) + 3 * (n + 1) * scale * square.bound + rounding
    return Blend((tuple(subtrees), ((*root, last),)), slack, blocks, square, scale)


def _radius_levels(method: Method, d: int, eps: Fraction) -> Radius:
    """A subtree of level 0 has one neuron for each coordinate, so it sums one term of the square block h over them.

    Level 1 passes each sum through a block for the identity, and so forms the sum of h(x_l) - h(0).
    """
    phi, places, root_d = named(method.activation), places_for(eps), math.isqrt(d - 1) + 1
    square = block(method, SQUARE, eps / 2)
    # On the ball, the sum of |x_l|^i is at most sqrt(d) for i = 1, and at most 1 for higher i.
    eta, offset = root_d * square.errors[1] + sum(square.errors[2:]), ZERO
    sums, passed, parts = [], [], []
    for index, (a, w) in enumerate(square.terms):
        with working_precision(precision(magnitude(d * a) + places)):
            exact = ball(d * a) * phi.ball(ball(method.theta))
            at_origin = rounded(exact, places)
            rounding = above(exact - ball(at_origin))
        reach = 2 * power_of_two_below(abs(a * w) * root_d / phi.rho + rounding)
        identity = block(method, (ZERO, reach), eps / 5)
        sums.append(tuple(Neuron(a, w, coordinate, method.theta) for coordinate in range(d)))
        passed += identity.neurons(index, 1 / reach, -at_origin / reach)
        parts.append((at_origin, identity))
        eta, offset = eta + identity.bound + rounding, offset + identity.constant
    return Radius((tuple(sums), (tuple(passed),)), offset, eta, parts)
