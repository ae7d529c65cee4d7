"""A net compiled for floats: a forward pass that also bounds its own rounding error at each point."""

from functools import cached_property
from itertools import groupby

import numpy as np

from exactnets.nets.net import Net
from exactnets.numeric import kernels
from exactnets.numeric.floats import SAFETY, UNIT, Array, magnitudes
from exactnets.numeric.matrix import Matrix
from exactnets.numeric.sensitivity import sensitivities
from exactnets.numeric.stages import PricedLayer, Stage, dense_stage, extended_dense_stage, sparse_stage


class CompiledNet:
    """What is computed once for each net."""

    def __init__(self, net: Net) -> None:
        net = net.rounded(200)
        distinct = {id(layer): layer for layer in net.layers}
        matrices = {key: Matrix(layer) for key, layer in distinct.items()}
        self.matrices = [matrices[id(layer)] for layer in net.layers]
        self.lookup = None
        self.uses_blas = any(matrix.is_dense for matrix in matrices.values())
        with np.errstate(all="ignore"):
            self.sensitivities, to_inputs = sensitivities(self.matrices)
            self.to_sums = np.zeros(0)
            # A Lipschitz constant of the outputs in each input.
            self.slopes = to_inputs[0] + (self.lookup.slopes @ self.to_sums if self.lookup else 0.0)
            self.plain = Forward(self, extended=False)

    @cached_property
    def extended(self) -> "Forward":
        with np.errstate(all="ignore"):
            return Forward(self, extended=True)


def compile_net(net: Net) -> CompiledNet:
    # Kept on the net, as its cached properties are: a dict keyed by nets would hash every weight.
    cache = vars(net)
    if "_compiled" not in cache:
        cache["_compiled"] = CompiledNet(net)
    compiled: CompiledNet = cache["_compiled"]
    return compiled


class Forward:
    """The forward pass in float64 or, if `extended`, in pairs of floats.

    A sum of n products, taken in any order from rounded weights, errs by at most (n + 3) UNIT times the
    sum of their sizes. Times the sensitivities this is linear in the sizes of the layer's inputs, so the
    whole bound costs one more multiplication for each unit.
    """

    def __init__(self, net: CompiledNet, extended: bool) -> None:
        self.extended, self.lookup, self.to_sums = extended, net.lookup, net.to_sums
        self.constant, charges = 0.0, []
        for matrix, sensitivity in zip(net.matrices, net.sensitivities, strict=True):
            roundings = (2 * (matrix.counts + 4.0)) ** 2 if extended else matrix.counts + 3.0
            unit = UNIT**2 if extended else UNIT
            weights = roundings[matrix.rows] * magnitudes(matrix.weights)
            charges.append(unit * sensitivity.of_columns(matrix, weights))
            self.constant += unit * sensitivity.of_vector(roundings * magnitudes(matrix.bias))
        charges.append(np.zeros(net.matrices[-1].shape[0]))
        last = len(net.matrices) - 1
        layers = [
            PricedLayer(
                matrix, sensitivity, 0.0 if index < last else -np.inf, charges[index + 1][: matrix.shape[0]]
            )
            for index, (matrix, sensitivity) in enumerate(zip(net.matrices, net.sensitivities, strict=True))
        ]
        cut = len(layers)
        self.before_sums, self.after_sums = self._stages(layers[:cut]), self._stages(layers[cut:])
        self.input_charges, self.sum_charges = charges[0], charges[cut][layers[cut - 1].matrix.shape[0] :]

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The (n, k) outputs and a bound on each point's error, which is sound if below CEILING."""
        bound = np.full(len(points), self.constant)
        kernels.charge(points, self.input_charges, bound)
        values = self._widened(points)
        for stage in self.before_sums:
            values = stage(values, bound)
        if self.lookup:
            sums, errors = self.lookup.sums(points)
            kernels.charge(errors, self.to_sums, bound)
            kernels.charge(sums, self.sum_charges, bound)
            values = np.concatenate([values, self._widened(sums)], axis=-1)
        for stage in self.after_sums:
            values = stage(values, bound)
        if self.extended:
            bound += np.abs(values[1]).max(axis=1)
            values = values[0]
        bound *= SAFETY
        return values, bound

    def _widened(self, values: Array) -> Array:
        return np.stack([values, np.zeros_like(values)]) if self.extended else values

    def _stages(self, layers: list[PricedLayer]) -> list[Stage]:
        stages: list[Stage] = []
        for is_dense, run in groupby(layers, lambda layer: layer.matrix.is_dense):
            if is_dense:
                stages += map(extended_dense_stage if self.extended else dense_stage, run)
            else:
                stages.append(sparse_stage(list(run), self.extended))
        return stages
