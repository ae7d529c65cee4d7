"""The nodes of an ONNX graph, applied in turn to traced tensors. Branches are taken, and loops unrolled."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import FunctionProto, GraphProto, NodeProto, TensorProto, defs, helper, numpy_helper

from exactnets.formats import onnx_folding, onnx_operators
from exactnets.formats.onnx_bumps import recognise
from exactnets.formats.onnx_folding import KNOWN, LINEAR, STEPS, Value
from exactnets.formats.onnx_formulas import MAX_BITS, longest
from exactnets.formats.onnx_reference import tensor_type
from exactnets.nets.tensors import concatenate
from exactnets.nets.tracing import IrrationalRoot, Tensor, Trace, constant, limit_size, whole

MAX_STORED = 2**28
MAX_LOOP_STEPS = 5_000
"""The nodes that all the loops of a model may apply. A node with a large result counts as several."""
BLOCK_END = "exactnets/block"
"""How the name of a node begins if a block of a written net ends there. It moves only the borders between blocks."""
_CONTROL = ("If", "Loop", "Scan")
_RANDOM = (
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
)
Scope = Mapping[str, Value]


def domain_of(entry: Any) -> str:
    return "" if entry.domain == "ai.onnx" else str(entry.domain)


def _needed(graph: GraphProto) -> list[NodeProto]:
    """The nodes that the outputs depend on."""
    wanted, nodes = {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            nodes.append(node)
            wanted.update(_names_read(node))
    return nodes[::-1]


def _names_read(node: NodeProto) -> list[str]:
    inner = [name for attribute in node.attribute for step in attribute.g.node for name in _names_read(step)]
    given_back = [value.name for attribute in node.attribute for value in attribute.g.output]
    return [*filter(None, node.input), *inner, *given_back]


def _operator(node: NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if domain_of(node) else str(node.op_type)


def _label(node: NodeProto) -> str:
    where = f"node {node.name!r:.80}" if node.name else f"the node that gives {node.output[0]!r:.80}"
    return f"{_operator(node):.80} at {where}"


def _require_supported(node: NodeProto, inputs: Sequence[Value | None]) -> None:
    name, varies = _operator(node), any(x and x.tensor.varies for x in inputs)
    if name in LINEAR or name in _CONTROL:
        return
    if name in _RANDOM:
        cause = "It is random; store the values that it drew as a weight"
    elif domain_of(node):
        cause = "Only the standard's operators have a known meaning; export the model without it"
    elif not varies:
        return
    elif "Quantize" in name or name.startswith("QLinear"):
        cause = "Quantised activations are step functions; export the model with only its weights quantised"
    else:
        cause = (
            "An exact net is made of affine maps, Conv, pooling, Relu, LeakyRelu, Abs, Min, Max and Clip, and may "
            "end in Softmax, LogSoftmax, Sigmoid or Tanh; other operators may read only constants"
        )
    raise ValueError(f"unsupported operator {_label(node)}. {cause}")


class Interpreter:
    def __init__(self, trace: Trace, folder: Path, sets: dict[str, int]) -> None:
        self._trace, self._folder, self._sets = trace, folder.resolve(), sets
        self.rounded: dict[str, None] = {}
        """The nodes at which an irrational constant was rounded, in order."""
        self._keeps_roots, self._loops = True, _Loops()
        self._expanded: NodeProto | None = None

    def outputs(self, graph: GraphProto, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        types = {value.name: value.type.tensor_type.elem_type for value in graph.input}
        given = {name: Value(x, helper.tensor_dtype_to_np_dtype(types[name])) for name, x in inputs.items()}
        with suppress(IrrationalRoot):
            results = [x.tensor for x in self._run(graph, given)]
            return [x.rows().tensor(x.shape) if x.is_root else x for x in results]
        # A root does more than scale. Each is then rounded where it is made, so that all its readers see one number.
        self._keeps_roots, self._loops = False, _Loops()
        return [x.tensor for x in self._run(graph, given)]

    def _run(self, graph: GraphProto, given: Scope) -> list[Value]:
        if graph.sparse_initializer:
            raise ValueError("sparse initializers are not supported; store the weights as dense tensors")
        weights = {tensor.name: self._stored(tensor) for tensor in graph.initializer}
        for name in filter(given.__contains__, weights):
            raise ValueError(
                f"its weight {name!r:.80} has the name of an input or of a tensor outside, and runtimes differ on "
                "which is meant; rename it"
            )
        self._loops.count(list(weights.values()))
        values = ChainMap(weights, given)  # type: ignore[arg-type]
        for node in _needed(graph):
            inputs = [_look_up(values, name) if name else None for name in node.input]
            _require_supported(node, inputs)
            try:
                results = self._apply(node, inputs, values)
                self._loops.count(results, inputs)
            except IrrationalRoot:
                raise
            except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
                # NumPy checks the shapes and Python the attributes, each with its own kind of error.
                raise ValueError(f"cannot read {_label(node)}: {error}") from None
            for name, result in zip(node.output, results, strict=False):
                if name and name in values:
                    raise ValueError(
                        f"{_label(node)} defines {name!r:.80} a second time; export the model again"
                    )
                values[name] = result
        return [_look_up(values, value.name) for value in graph.output]

    def _apply(self, node: NodeProto, inputs: list[Any], values: Scope) -> list[Value]:
        name, schema = _operator(node), self._schema(node)
        attributes = {attribute.name: self._attribute(attribute) for attribute in node.attribute}
        if name == "If":
            (condition,) = inputs
            return self._run(attributes["then_branch" if _holds(condition) else "else_branch"], values)
        if name == "Loop":
            return self._loop(attributes["body"], inputs, values)
        if name == "Scan" and schema.since_version > 8:
            return self._scan(node, inputs, values, **attributes)
        # Here the standard's formula and its definition by other operators disagree.
        if (name == "Celu" and attributes.get("alpha", 1) < 0) or (
            name == "Shrink" and attributes.get("bias", 0) % 1 and inputs[0].tensor.is_whole
        ):
            raise ValueError("runtimes differ on it with these attributes; store its result as a weight")
        if name not in KNOWN:
            return self._expand(node, schema, inputs)
        if name == "Split":
            attributes.setdefault("num_outputs", len(node.output))
        if name == "BatchNormalization" and any(node.output[1:]):
            attributes["training_mode"] = 1

        is_rounded = name not in STEPS and any(x and x.is_rounded for x in inputs)

        def on_rounding() -> None:
            nonlocal is_rounded
            is_rounded = True
            self.rounded[_label(self._expanded or node)] = None

        results = onnx_folding.apply(name, node, schema, inputs, attributes, on_rounding)
        if not self._keeps_roots:
            results = [onnx_folding.without_root(x, on_rounding) for x in results]
        results = [x._replace(is_rounded=is_rounded and not x.tensor.is_whole) for x in results]
        if node.name[: len(BLOCK_END)] == BLOCK_END and len(results) == 1:
            return [results[0]._replace(tensor=self._trace.keep(results[0].tensor))]
        return results

    def _schema(self, node: NodeProto) -> Any:
        domain = domain_of(node)
        installed = defs.onnx_ml_opset_version() if domain else defs.onnx_opset_version()
        if (version := self._sets.get(domain)) is None:
            raise ValueError("the model does not say which operator set it uses; export it again")
        if not 1 <= version <= installed:
            raise ValueError(
                f"operator set {version} is unknown to onnx {onnx.__version__}; upgrade onnx, or export the "
                f"model with set {installed} or earlier"
            )
        if not defs.has(node.op_type, version, domain):
            raise ValueError(f"operator set {version} has no such operator")
        schema, newest = defs.get_schema(node.op_type, version, domain), onnx_operators.NEWEST_SETS[domain]
        if schema.since_version > newest:
            raise ValueError(f"it changed in operator set {schema.since_version}; export with set {newest}")
        known: dict[str, Any] = schema.attributes
        for attribute in node.attribute:
            if attribute.name not in known or attribute.type != known[attribute.name].type.value:
                raise ValueError(f"operator set {version} gives it no such attribute {attribute.name!r:.80}")
        return schema

    def _expand(self, node: NodeProto, schema: Any, inputs: list[Value | None]) -> list[Value]:
        """An operator of constants that the standard defines by other operators."""
        if schema.has_context_dependent_function:
            types = [tensor_type(x.dtype, x.tensor.shape).SerializeToString() if x else b"" for x in inputs]
            version = min(schema.context_dependent_function_opset_versions)
            text = schema.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), types
            )
        else:
            text = schema.has_function and schema.get_function_with_opset_version(
                min(schema.function_opset_versions)
            )
        if not text:
            raise ValueError("this operator is not folded; store its result as a weight")
        function = FunctionProto.FromString(text)
        settings = {
            name: part.default_value for name, part in schema.attributes.items() if part.default_value.type
        }
        settings |= {attribute.name: attribute for attribute in node.attribute}
        present = {name: x for name, x in zip(function.input, inputs, strict=False) if x}
        absent = set(function.input) - set(present)
        for step in function.node:
            step.input[:] = ["" if name in absent else name for name in step.input]
            for attribute in list(step.attribute):
                if attribute.ref_attr_name in settings:
                    name = attribute.name
                    attribute.CopyFrom(settings[attribute.ref_attr_name])
                    attribute.name = name
                elif attribute.ref_attr_name:
                    step.attribute.remove(attribute)
        wanted = [inner for inner, outer in zip(function.output, node.output, strict=False) if outer]
        body = GraphProto(node=function.node, output=map(helper.make_empty_tensor_value_info, wanted))
        inside = copy(self)
        inside._sets = {domain_of(entry): entry.version for entry in function.opset_import}
        inside._expanded = self._expanded or node
        results = inside._run(body, present)
        # An output that the node leaves out has no name, so any value will do for it.
        return [
            results[sum(map(bool, node.output[:place])) if outer else 0]
            for place, outer in enumerate(node.output)
        ]

    def _loop(self, body: GraphProto, inputs: list[Any], values: Scope) -> list[Value]:
        most, condition, *state = inputs
        (trips,) = whole(most.tensor) if most else (MAX_LOOP_STEPS + 1,)
        if not condition:
            self._loops.foresee(trips)
        going, turns = condition or Value.of(np.array(True)), list[list[Value]]()
        while len(turns) < trips and (not condition or _holds(going)):
            going, *results = self._turn(
                body, [Value.of(np.array(len(turns), np.int64)), going, *state], values
            )
            if not condition and not _holds(going):
                raise ValueError("it has no condition, but its body ends it, on which runtimes differ")
            state = results[: len(state)]
            turns.append(results[len(state) :])
        return state + [
            _stacked([turn[k] for turn in turns], 0) for k in range(len(body.output) - 1 - len(state))
        ]

    def _scan(
        self,
        node: NodeProto,
        inputs: list[Value],
        values: Scope,
        *,
        body: GraphProto,
        num_scan_inputs: int,
        scan_input_axes: Sequence[int] = (),
        scan_input_directions: Sequence[int] = (),
        scan_output_axes: Sequence[int] = (),
        scan_output_directions: Sequence[int] = (),
    ) -> list[Value]:
        if not 0 < num_scan_inputs <= len(inputs):
            raise ValueError(f"it scans {num_scan_inputs} of its {len(inputs)} inputs")
        state, scanned = inputs[:-num_scan_inputs], inputs[-num_scan_inputs:]
        if len(inputs) == 1 and inputs[0].tensor.varies and inputs[0].tensor.rows().value == 0:
            read = {name: values[name].tensor for name in _names_read(node) if name in values}
            if bumps := recognise(node, body, read):
                return [Value(self._trace.apply(bumps, (1, -1)), inputs[0].dtype)]
        layouts = _layouts(scan_input_axes, scan_input_directions, len(scanned))
        rows = [
            np.moveaxis(x.tensor.array, axis, 0)[::step]
            for x, (axis, step) in zip(scanned, layouts, strict=True)
        ]
        self._loops.foresee(len(rows[0]))
        turns = []
        for picks in zip(*rows, strict=True):
            items = [
                x._replace(tensor=x.tensor.holding(pick)) for x, pick in zip(scanned, picks, strict=True)
            ]
            # One turn costs no more than the same nodes outside a loop.
            results = self._turn(body, state + items, values, is_free=len(rows[0]) == 1)
            state = results[: len(state)]
            turns.append(results[len(state) :])
        layouts = _layouts(scan_output_axes, scan_output_directions, len(body.output) - len(state))
        return state + [
            _stacked([turn[k] for turn in turns][::step], axis) for k, (axis, step) in enumerate(layouts)
        ]

    def _turn(
        self, body: GraphProto, arguments: list[Value], values: Scope, *, is_free: bool = False
    ) -> list[Value]:
        if len(arguments) != len(body.input):
            raise ValueError(f"its body takes {len(body.input)} inputs, but is given {len(arguments)}")
        self._loops.depth += not is_free
        given = {value.name: x for value, x in zip(body.input, arguments, strict=True)}
        results = self._run(body, ChainMap(given, values))  # type: ignore[arg-type]
        self._loops.depth -= not is_free
        return results

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = helper.get_attribute_value(attribute)
        return self._stored(value) if isinstance(value, TensorProto) else value

    def _stored(self, tensor: TensorProto) -> Value:
        try:
            limit_size(tensor.dims, MAX_STORED)
            for entry in tensor.external_data:
                if entry.key == "location":
                    self._require_beside(entry.value)
            array = numpy_helper.to_array(tensor, str(self._folder))
        except (ValueError, TypeError, KeyError, OSError, onnx.checker.ValidationError) as error:
            raise ValueError(f"cannot read the tensor {tensor.name!r:.80}: {error}") from None
        if array.dtype.kind not in "biufV" or "complex" in array.dtype.name:
            raise ValueError(f"the tensor {tensor.name!r:.80} does not hold real numbers; store floats")
        return Value.of(array)

    def _require_beside(self, location: str) -> None:
        target = (self._folder / location).resolve()
        if not target.is_relative_to(self._folder):
            raise ValueError(
                f"its external data {location!r:.80} lie outside the model's folder; move them in"
            )
        if not target.is_file():
            raise ValueError(
                f"its external data {location!r:.80} are missing; put that file beside the model"
            )


def _look_up(values: Scope, name: str) -> Value:
    if name not in values:
        raise ValueError(
            f"no input, weight or earlier supported node gives {name!r:.80}; export the model again"
        )
    return values[name]


class _Loops:
    """Counts the work that is done inside loops, where a short file can ask for any amount."""

    def __init__(self) -> None:
        self.depth, self._steps = 0, 0.0

    def foresee(self, steps: float) -> None:
        if self._steps + steps > MAX_LOOP_STEPS:
            raise ValueError(
                f"the model's loops are past the limit of {MAX_LOOP_STEPS:,} steps, where a large tensor counts as "
                "several; store their results as weights"
            )

    def count(self, results: Sequence[Value], inputs: Sequence[Value | None] = ()) -> None:
        if not self.depth:
            return
        steps = 1 + sum(x.tensor.array.size for x in inputs if x) / 10_000
        for x, *_ in results:
            # Exact entries cost far more than stored ones, and each product can double their length.
            bits = longest(constant(x.form.affine.bias, [-1])) if x.form else 0
            if bits > MAX_BITS:
                raise ValueError(
                    f"a number in a loop is past the limit of {MAX_BITS:,} bits; store the loop's results as weights"
                )
            steps += x.array.size * (1 + bits / 8) / 1_000
        self.foresee(steps)
        self._steps += steps


def _holds(condition: Value) -> bool:
    if condition.dtype != bool or condition.tensor.array.size != 1:
        raise ValueError("its condition must be one constant bool")
    return bool(condition.tensor.array.item())


def _layouts(axes: Sequence[int], directions: Sequence[int], count: int) -> list[tuple[int, int]]:
    return [
        (axis, -1 if back else 1)
        for axis, back in zip(axes or [0] * count, directions or [0] * count, strict=True)
    ]


def _stacked(parts: Sequence[Value], axis: int) -> Value:
    if not parts:
        raise ValueError("it takes no turn, so what it collects has no shape")
    joined = concatenate([x.holding(np.expand_dims(x.array, axis)) for x, *_ in parts], axis)
    return Value(joined, parts[0].dtype, any(x.is_rounded for x in parts))
