"""A net as an ONNX graph whose meaning over the reals is the net itself; see docs/nets/files.md.

- A layer is Gemm and Relu, a skip is Sum, and batch normalization's root is Mul by the Sqrt of a constant.
- A convolution or a maximum is Conv, ConvTranspose or MaxPool. Windows that their attributes cannot express are
  gathered first, and read back as other blocks.
- Bumps are a Scan that broadcasts one row at a time against the centres, so memory does not grow with the batch.
- A large sparse matrix is Gather, Mul and ReduceSum. The whole net then runs inside a Scan.
"""

import math
from collections.abc import Callable, Sequence
from functools import singledispatchmethod
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, helper
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from exactnets.checker.doubles import Convolution
from exactnets.core.numbers import whole
from exactnets.formats.onnx_bumps import bump_node
from exactnets.formats.onnx_constants import Constants
from exactnets.formats.onnx_interpreter import BLOCK_END
from exactnets.formats.onnx_windows import Spelling, spelling
from exactnets.nets.arrays import Array, ExactArray
from exactnets.nets.blocks import Affine, Block, Bumps, Conv, Max, Relu, Root
from exactnets.nets.net import Net

OPSET, IR_VERSION = 17, 8
INPUT, OUTPUT, BATCH = "input", "output", "batch"
SPARSE_FROM = 2**18
SPARSE_SHARE = 1 / 16

Step = Callable[[list[Array]], Array]
"""A block's float operations in NumPy. A value has a column for each point."""


class Graph:
    """The `model` of a net, and `run`, which does the same float operations in NumPy."""

    def __init__(self, net: Net, *, dtype: str, exact: bool) -> None:
        self._constants = Constants(dtype, exact=exact)
        self._element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._nodes: list[NodeProto] = []
        self._steps: list[Step] = []
        self._names: list[str] = []
        terms = [term for block in net.blocks if isinstance(block, Affine) for term in block.terms]
        if any(_is_sparse(weights) for _, weights in terms):
            self._row_by_row(net)
        else:
            self._forward(net, INPUT, OUTPUT)
        self.model, self.is_exact = self._model(net), self._constants.is_exact

    def run(self, X: Array) -> Array:
        values = [np.ascontiguousarray(X.T)]
        for step in self._steps:
            values.append(step(values))
        return values[-1].T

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

    def _integers(self, name: str, *values: int) -> str:
        return self._constants.store(name, np.array(values, np.int64))

    def _row_by_row(self, net: Net) -> None:
        """Inside a Scan, the memory that wide layers take does not grow with the batch."""
        axis = self._integers("batch_axis", 0)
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
        self._names = [x, *(f"value{value}" for value in range(1, len(net.blocks))), output]
        for index, block in enumerate(net.blocks):
            self._steps.append(self._block(block, str(index), self._names[index + 1]))

    @singledispatchmethod
    def _block(self, block: Block, label: str, output: str) -> Step:
        raise ValueError(f"a block of the kind {block.name} cannot be written as ONNX; save the net as .json")

    @_block.register
    def _relu(self, block: Relu, label: str, output: str) -> Step:
        self._node("Relu", [self._names[block.source]], output)
        return lambda values: np.maximum(values[block.source], 0)

    @_block.register
    def _root(self, block: Root, label: str, output: str) -> Step:
        constants, squares = self._constants, block.squares
        roots = np.sqrt(constants.rational(f"squares{label}", abs(squares)))
        signs = np.where(squares.spread(squares.values < 0), -1, 1).astype(constants.dtype)
        self._node("Sqrt", [f"squares{label}"], f"roots{label}")
        self._node("Mul", [constants.store(f"signs{label}", signs), f"roots{label}"], f"factors{label}")
        self._node("Mul", [self._names[block.source], f"factors{label}"], f"scaled{label}")
        bias = constants.rational(f"b{label}", block.bias)
        self._node("Add", [f"scaled{label}", f"b{label}"], output, name=BLOCK_END + label)
        return lambda values: (signs * roots)[:, None] * values[block.source] + bias[:, None]

    @_block.register
    def _affine(self, block: Affine, label: str, output: str) -> Step:
        bias, parts, matrices = self._constants.rational(f"b{label}", block.bias), [], []
        for index, (source, weights) in enumerate(block.terms):
            name = f"W{label}_{index}" if index else f"W{label}"
            product, matrix = self._product(weights, name, self._names[source])
            parts.append(product)
            matrices.append((source, matrix))
        if not parts:
            rows = self._node("Shape", [self._names[0]], f"rows{label}", end=1)
            self._node("Concat", [rows, self._integers(f"one{label}", 1)], f"shape{label}", axis=0)
            self._node("Expand", [f"b{label}", f"shape{label}"], output)
        elif parts == [f"W{label}_product"] and self._nodes[-1].op_type == "Gemm":
            self._nodes[-1].input.append(f"b{label}")
            self._nodes[-1].output[0] = output
        else:
            self._node("Sum" if len(parts) > 1 else "Add", [*parts, f"b{label}"], output)
        self._nodes[-1].name = BLOCK_END + label

        def step(values: list[Array]) -> Array:
            total = np.zeros((len(bias), values[0].shape[1]), bias.dtype)
            for source, matrix in matrices:
                total += matrix @ values[source]
            return np.add(total, bias[:, None], out=total)

        return step

    def _product(self, weights: ExactArray, name: str, x: str) -> tuple[str, Any]:
        """The name of x times the matrix, and the floats that a runtime has for the matrix."""
        if _is_diagonal(weights):
            steps, diagonal = np.arange(len(weights) + 1), np.ones(len(weights), self._constants.dtype)
            if not weights.is_identity:
                diagonal = self._constants.rational(name, weights.take(steps[:-1] * len(steps)))
                x = self._node("Mul", [x, name], f"{name}_product")
            return x, csr_array((diagonal, steps[:-1], steps))
        if _is_sparse(weights):
            return f"{name}_product", self._gathered(weights, name, x)
        matrix = self._constants.rational(name, weights)
        return self._node("Gemm", [x, name], f"{name}_product", transB=1), matrix

    def _gathered(self, weights: ExactArray, name: str, x: str) -> Any:
        """Each unit gathers what it reads. Units go in groups of like length, so that little is padding."""
        store, (rows, columns) = self._constants.store, weights.coordinates
        counts = np.bincount(rows, minlength=len(weights))
        starts, ranks = np.cumsum(counts) - counts, np.frexp(np.maximum(counts, 1))[1]
        axis, sums = self._integers(f"{name}_axis", 2), []
        entries = np.zeros(len(rows), self._constants.dtype)
        for rank in np.unique(ranks):
            group, units = f"{name}_group{rank}", np.flatnonzero(ranks == rank)
            steps = np.arange(max(1, counts[units].max()))
            used = steps < counts[units, None]
            at, read = (starts[units, None] + steps)[used], np.zeros(used.shape, np.int32)
            read[used] = columns[at]
            table = ExactArray(used.shape, weights.values[at], np.flatnonzero(used), weights.denominator)
            entries[at] = self._constants.rational(group, table)[used]
            self._node("Gather", [x, store(f"{group}_columns", read)], f"{group}_read", axis=1)
            terms = self._node("Mul", [f"{group}_read", group], f"{group}_terms")
            sums.append(self._node("ReduceSum", [terms, axis], f"{group}_sums", keepdims=0))
        order = store(f"{name}_order", np.argsort(np.argsort(ranks, kind="stable")).astype(np.int32))
        grouped = self._node("Concat", sums, f"{name}_grouped", axis=1)
        self._node("Gather", [grouped, order], f"{name}_product", axis=1)
        return weights.compressed(entries)

    @_block.register
    def _conv(self, block: Conv, label: str, output: str) -> Step:
        node = spelling(block)
        kernel = self._constants.rational(f"W{label}", block.kernel.take(node.kernel))
        bias = self._constants.rational(f"b{label}", block.bias)
        self._windows(block, node, [f"W{label}", f"b{label}"], label, output)
        # As a block of its own, it takes no later shift into its bias when it is read back.
        self._nodes[-1].name = BLOCK_END + label
        flat = kernel.ravel()[np.argsort(node.kernel, axis=None)]
        filters = Convolution(flat.reshape(block.groups, -1, block.kernel.shape[1]), block.windows)
        return lambda values: filters @ values[block.source] + bias.repeat(block.windows.count)[:, None]

    @_block.register
    def _max(self, block: Max, label: str, output: str) -> Step:
        self._windows(block, spelling(block), [], label, output)
        return lambda values: block.largest(values[block.source])

    def _windows(
        self, block: Conv | Max, node: Spelling, weights: list[str], label: str, output: str
    ) -> None:
        sides = block.windows.sides if node.picks is None else [block.windows.area]
        shape = self._integers(f"image_shape{label}", -1, block.channels, *sides)
        x = self._node("Reshape", [self._names[block.source], shape], f"image{label}")
        if node.picks is not None:
            x = self._node("Pad", [x, self._integers(f"pads{label}", 0, 0, 0, 0, 0, 1)], f"padded{label}")
            x = self._node(
                "Gather", [x, self._constants.store(f"picks{label}", node.picks)], f"read{label}", axis=2
            )
        self._node(node.operator, [x, *weights], f"windows{label}", **node.attributes)
        self._node("Flatten", [f"windows{label}"], output)

    @_block.register
    def _bumps(self, block: Bumps, label: str, output: str) -> Step:
        names = [f"{name}{label}" for name in ("centres", "centre_remainders", "tau", "heights")]
        # x - centre is taken in two steps, so that a thin ramp is not displaced by the centre's rounding.
        centres = block.centres.transposed()
        near = ExactArray(centres.shape, self._constants.nearest(names[0], centres), centres.positions)
        rest = centres + -near
        arrays = near, rest if rest.n_nonzero else ExactArray.zeros(1, 1), ExactArray((), [block.tau])
        highs, lows, tau, heights = map(self._constants.rational, names, [*arrays, block.heights])
        self._nodes.append(
            bump_node(self._names[0], names, output, element=self._element, compact=block.compact)
        )
        return _bump_step(highs.T, np.broadcast_to(lows, highs.shape).T, tau, heights)


def reshape_input(graph: GraphProto, shape: Sequence[int], n_inputs: int) -> None:
    """Make a written net take samples of this shape."""
    sides = [whole(side, "a side of shape", least=1) for side in shape]
    if math.prod(sides) != n_inputs:
        raise ValueError(
            f"the net takes {n_inputs} inputs, which a sample of the shape {tuple(sides)} has not"
        )
    for node in graph.node:
        node.input[:] = ["flat_input" if name == INPUT else name for name in node.input]
    graph.node.insert(0, helper.make_node("Flatten", [INPUT], ["flat_input"]))
    element = graph.input[0].type.tensor_type.elem_type
    graph.input[0].CopyFrom(helper.make_tensor_value_info(INPUT, element, [BATCH, *sides]))


def _bump_step(centres: Array, remainders: Array, tau: Array, heights: Array) -> Step:
    """What `bump_node` computes, with each centre the sum of a float and a small remainder."""
    tree = KDTree(centres)
    # Beyond this reach a bump is 0 in floats too. A remainder is at most half the way to the next float.
    reach = min(4 * float(tau), 1.6 * float(tau) + 2 * float(np.abs(remainders).max()))

    def step(values: list[Array]) -> Array:
        X = values[0].T
        sums = np.full((len(X), heights.shape[1]), 0 if tau else np.nan, X.dtype)
        for row, near in enumerate(tree.query_ball_point(X, reach, p=np.inf)):
            if near:
                excess = np.maximum(np.abs(X[row] - centres[near] - remainders[near]) - tau, 0).sum(axis=1)
                sums[row] = np.maximum(1 - 2 * excess / tau, 0) @ heights[near]
        return sums.T

    return step


def _is_diagonal(weights: ExactArray) -> bool:
    size = len(weights)
    return (
        weights.shape[1] == size > 1
        and weights.n_nonzero <= size
        and not (weights.places[weights.values != 0] % (size + 1)).any()
    )


def _is_sparse(weights: ExactArray) -> bool:
    is_thin = weights.size >= SPARSE_FROM and weights.n_nonzero < SPARSE_SHARE * weights.size
    return is_thin and not _is_diagonal(weights)
