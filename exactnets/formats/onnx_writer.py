"""A net as an ONNX graph whose meaning over the reals is the net itself; see docs/formats.md."""

from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper
from scipy.sparse import csr_array

from exactnets.formats.onnx_bumps import bump_node
from exactnets.formats.onnx_constants import Constants, in_order
from exactnets.nets.blocks import Bumps
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net
from exactnets.nets.tensors import MAX_ENTRIES
from exactnets.numeric.export import FloatBumps, run_layers
from exactnets.numeric.floats import Array
from exactnets.numeric.matrix import Matrix

OPSET, IR_VERSION = 17, 8
INPUT, OUTPUT, BATCH = "input", "output", "batch"
SPARSE_FROM = 2**18
SPARSE_SHARE = 1 / 16


class Graph:
    """The `model` of a net, and `run`, which does the same float operations in NumPy."""

    def __init__(self, net: Net, *, dtype: str, exact: bool) -> None:
        self._constants = Constants(dtype, exact=exact)
        self._element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._nodes: list[NodeProto] = []
        self._layers: list[tuple[Any, Array]] = []
        self._bumps: FloatBumps | None = None
        if any(map(_is_sparse, net.layers)):
            self._row_by_row(net)
        else:
            self._forward(net, INPUT, OUTPUT)
        self.model, self.is_exact = self._model(net), self._constants.is_exact
        self.run = partial(run_layers, self._layers, bumps=self._bumps)

    def _model(self, net: Net) -> ModelProto:
        graph = helper.make_graph(
            [*self._constants.nodes, *self._nodes],
            "net",
            [helper.make_tensor_value_info(INPUT, self._element, [BATCH, net.n_inputs])],
            [helper.make_tensor_value_info(OUTPUT, self._element, [BATCH, net.n_outputs])],
            self._constants.initializers,
        )
        return helper.make_model(
            graph,
            producer_name="exactnets",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )

    def _node(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _row_by_row(self, net: Net) -> None:
        """Inside a Scan, the memory that wide layers take does not grow with the batch."""
        axis = self._constants.store("batch_axis", np.array([0], np.int64))
        self._forward(net, self._node("Unsqueeze", ["row", axis], "row_input"), "row_output")
        self._node("Squeeze", ["row_output", axis], "row_result")
        body = helper.make_graph(
            self._nodes,
            "one_row",
            [helper.make_tensor_value_info("row", self._element, [net.n_inputs])],
            [helper.make_tensor_value_info("row_result", self._element, [net.n_outputs])],
        )
        self._nodes = [helper.make_node("Scan", [INPUT], [OUTPUT], body=body, num_scan_inputs=1)]

    def _forward(self, net: Net, x: str, output: str) -> None:
        value = x
        for index, layer in enumerate(net.layers):
            value = self._affine(layer, index, value, output if index == net.depth else f"z{index}")
            if index < net.depth:
                value = self._node("Relu", [value], f"h{index}")

    def _affine(self, layer: Layer, index: int, x: str, output: str) -> str:
        matrix, name, bias_name = Matrix(layer), f"W{index}", f"b{index}"
        bias = self._constants.rational(bias_name, layer.bias, in_order(layer.n_outputs))
        if _is_sparse(layer):
            weights = self._sparse_product(matrix, name, x)
            self._node("Add", [f"{name}_product", bias_name], output)
        else:
            places = matrix.dense(np.arange(len(matrix.weights)) + 1) - 1
            weights = self._constants.rational(name, matrix.exact_weights(), places)
            self._node("Gemm", [x, name, bias_name], output, transB=1)
        self._layers.append((weights, bias))
        return output

    def _sparse_product(self, matrix: Matrix, name: str, x: str) -> Any:
        """Each unit gathers what it reads. Units go in groups of like length, so that little is padding."""
        store, ranks = self._constants.store, np.frexp(np.maximum(matrix.counts, 1))[1]
        axis, sums = store(f"{name}_axis", np.array([2], np.int64)), []
        entries, starts = (
            np.zeros(len(matrix.weights), self._constants.dtype),
            np.r_[0, np.cumsum(matrix.counts)],
        )
        for rank in np.unique(ranks):
            group, units = f"{name}_group{rank}", np.flatnonzero(ranks == rank)
            steps = np.arange(max(1, matrix.counts[units].max()))
            used = steps < matrix.counts[units, None]
            positions = (starts[units, None] + steps)[used]
            places, columns = np.full(used.shape, -1), np.zeros(used.shape, np.int32)
            places[used], columns[used] = np.arange(len(positions)), matrix.columns[positions]
            values = chain.from_iterable(matrix.exact.rows[unit][1] for unit in units)
            entries[positions] = self._constants.rational(group, values, places)[used]
            read = self._node("Gather", [x, store(f"{group}_columns", columns)], f"{group}_read", axis=1)
            terms = self._node("Mul", [read, group], f"{group}_terms")
            sums.append(self._node("ReduceSum", [terms, axis], f"{group}_sums", keepdims=0))
        order = store(f"{name}_order", np.argsort(np.argsort(ranks, kind="stable")).astype(np.int32))
        grouped = self._node("Concat", sums, f"{name}_grouped", axis=1)
        self._node("Gather", [grouped, order], f"{name}_product", axis=1)
        return csr_array((entries, matrix.columns, starts), matrix.shape)

    def _bump_sums(self, bumps: Bumps, x: str) -> str:
        constants, count = self._constants, len(bumps.centres)
        exact = list(chain.from_iterable(bumps.centres))
        # x - centre is taken in two steps, so that a thin ramp is not displaced by the centre's rounding.
        near = [Fraction(constants.nearest("centres", value)) for value in exact]
        rest = [value - high for value, high in zip(exact, near, strict=True)]
        places = in_order(count, bumps.n_inputs).T
        self._bumps = FloatBumps(
            constants.rational("centres", near, places).T,
            constants.rational("centre_remainders", rest, places if any(rest) else np.array([[-1]])).T,
            constants.rational("tau", [bumps.tau], in_order()),
            constants.rational("heights", chain.from_iterable(bumps.heights), in_order(count, bumps.n_sums)),
        )
        tensors = "centres", "centre_remainders", "tau", "heights"
        self._nodes.append(bump_node(x, tensors, "sums", element=self._element, compact=bumps.compact))
        return "sums"


def _is_sparse(layer: Layer) -> bool:
    size = layer.n_inputs * layer.n_outputs
    return size > MAX_ENTRIES or (size >= SPARSE_FROM and layer.n_nonzero < SPARSE_SHARE * size)
