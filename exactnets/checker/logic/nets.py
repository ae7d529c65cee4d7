"""The meaning of a net: its blocks, run on polynomials."""

from collections.abc import Callable, Mapping

from ..tensors import Affine, Bumps, Net, Relu, Root
from .atoms import Atoms
from .polynomials import Poly, combine


def write_out(
    net: Net,
    inputs: list[Poly],
    atoms: Atoms,
    tick: Callable[[], None],
    given: Mapping[int, list[Poly]] | None = None,
) -> list[Poly]:
    """The outputs. The values in `given` are taken as they are."""
    net, values, number = net.opened, [inputs], atoms.number
    known: dict[int, list[Poly]] = {}
    for v, polys in (given or {}).items():
        # Nothing else reads the rounds of a maximum that is given.
        known |= {place: [] for place in range(net.places[v - 1] + 1, net.places[v])} | {net.places[v]: polys}
    for block in net.blocks:
        tick()
        if len(values) in known:
            value = known[len(values)]
        elif isinstance(block, Affine):
            matrices, value = [(values[source], weights.rows(number)) for source, weights in block.terms], []
            for unit, bias in enumerate(block.bias.entries(number)):
                tick()
                terms = [(weight, read[column]) for read, rows in matrices for column, weight in rows[unit]]
                value.append(combine([*terms, (bias, atoms.one)]))
        elif isinstance(block, Relu):
            value = [tick() or atoms.relu(z) for z in values[block.source]]  # type: ignore[func-returns-value]
        elif isinstance(block, Root):
            entries = zip(
                values[block.source], block.squares.entries(number), block.bias.entries(number), strict=True
            )
            value = [combine([(1, atoms.root(square, z)), (bias, atoms.one)]) for z, square, bias in entries]
        else:
            assert isinstance(block, Bumps)
            value = _sums(block, inputs, atoms, tick)
        values.append(value)
    return values[-1]


def _sums(bumps: Bumps, inputs: list[Poly], atoms: Atoms, tick: Callable[[], None]) -> list[Poly]:
    """Both ways to write a bump give one function. The block names one, so that its layers have this normal form."""
    tau, one = atoms.constant(bumps.tau)[()], atoms.one
    # With t = x - centre: relu(|t| - tau) = relu(t - tau) + relu(-t - tau). The printed form caps that at tau / 2,
    # which is where the bump reaches 0 anyway; (sign, shift, weight) is the term weight * relu(sign * t + shift).
    kinks = [(1, -tau, -1), (-1, -tau, -1)]
    kinks += [] if bumps.compact else [(1, -3 * tau / 2, 1), (-1, -3 * tau / 2, 1)]
    totals: list[list[tuple[object, Poly]]] = [[] for _ in range(bumps.heights.shape[1])]
    for listed, heights in zip(
        bumps.centres.rows(atoms.number), bumps.heights.rows(atoms.number), strict=True
    ):
        tick()
        centre = dict(listed)
        ramps = [
            (2 * weight / tau, atoms.relu(combine([(sign, x), (shift - sign * centre.get(axis, 0), one)])))
            for axis, x in enumerate(inputs)
            for sign, shift, weight in kinks
        ]
        bump = atoms.relu(combine([*ramps, (1, one)]))
        for column, height in heights:
            totals[column].append((height, bump))
    return [combine(terms) for terms in totals]
