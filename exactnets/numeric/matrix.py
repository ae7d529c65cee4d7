"""One layer with its weights rounded to float64."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import chain

import numpy as np

from exactnets.nets.layer import Layer
from exactnets.numeric.floats import Array, remainders, rounded

# BLAS does about eight multiplications in the time the fused kernel does one, once a layer is this large.
DENSE_FROM = 256
DENSE_SHARE = 1 / 8


class Matrix:
    """The entries of a layer, row by row: `weights[i]` stands at `(rows[i], columns[i])`."""

    def __init__(self, layer: Layer) -> None:
        self.exact = layer
        self.shape = layer.n_outputs, layer.n_inputs
        self.counts = np.array([len(columns) for columns, _ in layer.rows], np.int64)
        self.rows = np.repeat(np.arange(layer.n_outputs), self.counts)
        self.columns = np.fromiter(chain.from_iterable(columns for columns, _ in layer.rows), np.int64)
        self.weights, self.bias = rounded(self.exact_weights()), rounded(layer.bias)
        self.is_dense = len(self.weights) >= max(DENSE_FROM, DENSE_SHARE * layer.n_outputs * layer.n_inputs)

    def exact_weights(self) -> Iterator[Fraction]:
        return chain.from_iterable(weights for _, weights in self.exact.rows)

    @cached_property
    def low_weights(self) -> Array:
        return remainders(self.exact_weights(), self.weights)

    @cached_property
    def low_bias(self) -> Array:
        return remainders(self.exact.bias, self.bias)

    def dense(self, entries: Array) -> Array:
        """The (out, in) array with these entries in the places of the weights."""
        array = np.zeros(self.shape, entries.dtype)
        array[self.rows, self.columns] = entries
        return array

    def column_sums(self, entries: Array) -> Array:
        return np.bincount(self.columns, entries, self.shape[1]).astype(float, copy=False)
