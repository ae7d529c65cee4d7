"""The exact net of a PyTorch module, from the graph of core ATen operators that torch.export gives."""

import copy
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactnets.core.numbers import whole
from exactnets.nets import tensors
from exactnets.nets.net import Net
from exactnets.nets.tensors import Tensor, add, constant, matmul, multiply, subtract
from exactnets.nets.tracing import Trace


def from_torch(module: Any, *, shape: int | Sequence[int] | None = None) -> Net:
    """The net of `module` in evaluation mode; the module itself is left as it is.

    `shape` is that of one sample, without the batch. By default it is the width of the first Linear.
    """
    if not any(
        kind.__name__ == "Module" and kind.__module__.startswith("torch.") for kind in type(module).__mro__
    ):
        raise TypeError(
            f"from_torch takes a torch.nn.Module, got {type(module).__name__}; load a state dict into its module"
        )
    import torch

    sample = (1, *_sample_shape(module, shape))
    program = _export(module, sample)
    trace = Trace([sample])
    stored, operators = {**program.state_dict, **program.constants}, _operators(trace)
    values: dict[str, Any] = {}
    for spec in program.graph_signature.input_specs:
        is_input = spec.kind.name == "USER_INPUT"
        values[spec.arg.name] = trace.inputs[0] if is_input else _constant(stored[spec.target])
    for node in program.graph.nodes:
        if node.op != "call_function" or not node.users:
            continue
        name = node.target.__name__.partition(".")[0]
        where = f"{name} at {_place(node)}"
        if name not in operators:
            raise ValueError(
                f"unsupported operator {where}. An exact net is made of affine maps, ReLU, LeakyReLU, abs, "
                "minimum, maximum and clamp; of a classifier, pass the part that gives the logits"
            )
        arguments, options = torch.fx.node.map_arg(
            (node.args, node.kwargs), lambda source: values[source.name]
        )
        try:
            values[node.name] = operators[name](*arguments, **options)
        except (ValueError, TypeError) as error:
            raise ValueError(f"cannot read {where}: {error}") from None
    outputs = program.graph_signature.user_outputs
    if len(outputs) != len(program.graph_signature.output_specs) or not all(
        name in values for name in outputs
    ):
        raise ValueError(
            "the module's forward must return tensors, and change neither its input nor its buffers"
        )
    return trace.net([values[name] for name in outputs])


def _sample_shape(module: Any, shape: int | Sequence[int] | None) -> list[int]:
    if shape is not None:
        return [whole(side, "shape", least=1) for side in (shape if isinstance(shape, Sequence) else [shape])]
    for part in module.modules():
        if hasattr(part, "in_features"):
            return [part.in_features]
    raise ValueError("the module has no Linear to tell the width of its input; give shape=")


def _export(module: Any, sample: tuple[int, ...]) -> Any:
    import torch

    frozen = copy.deepcopy(module).cpu().eval()
    dtype = next((weight.dtype for weight in frozen.parameters()), torch.get_default_dtype())
    kept = torch.export.default_decompositions()
    kept.pop(torch.ops.aten._prelu_kernel.default, None)
    try:
        with warnings.catch_warnings():
            # PyTorch warns of its own use of its deprecated parts.
            warnings.simplefilter("ignore", FutureWarning)
            return torch.export.export(frozen, (torch.zeros(sample, dtype=dtype),)).run_decompositions(kept)
    except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
        raise ValueError(
            f"PyTorch cannot trace the module on one sample of shape {sample[1:]}: "
            f"{str(error).strip().partition(chr(10))[0]:.200}. Give the sample's shape as shape=, and keep "
            "forward free of branches on the data"
        ) from error


def _place(node: Any) -> str:
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    return f"the submodule {paths[-1]!r}" if paths else f"node {node.name!r} of forward"


def _constant(tensor: Any) -> Tensor:
    return constant((tensor.double() if tensor.is_floating_point() else tensor).detach().numpy())


def _lift(value: Any) -> Any:
    return value if value is None or isinstance(value, Tensor) else constant(value)


def _operators(trace: Trace) -> dict[str, Callable[..., Any]]:
    def batch_norm(
        x: Tensor, scale: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, eps: float
    ) -> Any:
        return (trace.batch_norm(x, scale or constant(1), bias or constant(0), mean, variance, eps),)

    def reduction(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda x, dim=None, keepdim=False, dtype=None: operation(
            x, dim or range(x.array.ndim), keepdim
        )

    return {
        **dict.fromkeys(["alias", "clone", "detach", "lift_fresh_copy"], lambda x, **_: x),
        "_native_batch_norm_legit_no_training": batch_norm,
        "_prelu_kernel": trace.leaky_relu,
        "_to_copy": _cast,
        "abs": trace.absolute,
        "add": lambda a, b, alpha=1: add(a, multiply(_lift(b), constant(alpha))),
        "addmm": lambda c, a, b, beta=1, alpha=1: add(
            multiply(matmul(a, b), constant(alpha)), multiply(c, constant(beta))
        ),
        "bmm": matmul,
        "cat": lambda parts, dim=0: tensors.concatenate(parts, dim),
        "clamp": lambda x, min=None, max=None: trace.clip(x, _lift(min), _lift(max)),
        "div": lambda a, b: tensors.divide(a, _lift(b)),
        "expand": _expand,
        "getitem": operator.getitem,
        "hardtanh": lambda x, min_val=-1, max_val=1: trace.clip(x, constant(min_val), constant(max_val)),
        "index": _index,
        "leaky_relu": lambda x, negative_slope=0.01: trace.leaky_relu(x, constant(negative_slope)),
        "maximum": trace.maximum,
        "mean": reduction(tensors.mean_over),
        "minimum": trace.minimum,
        "mm": matmul,
        "mul": lambda a, b: multiply(a, _lift(b)),
        "neg": tensors.negate,
        "permute": lambda x, dims: x.holding(x.array.transpose(dims)),
        "relu": lambda x: trace.relu(x)[0],
        "select": lambda x, dim, index: x.holding(np.take(x.array, index, dim)),
        "slice": lambda x, dim=0, start=None, end=None, step=1: x.holding(
            np.take(x.array, np.arange(x.array.shape[dim])[start:end:step], dim)
        ),
        "split_with_sizes": lambda x, sizes, dim=0: [
            x.holding(part) for part in np.split(x.array, np.cumsum(sizes)[:-1], dim)
        ],
        "squeeze": lambda x, dims: x.holding(
            x.array.squeeze(tuple(dim for dim in np.ravel(dims) if x.array.shape[dim] == 1))
        ),
        "sub": lambda a, b, alpha=1: subtract(_lift(a), multiply(_lift(b), constant(alpha))),
        "sum": reduction(tensors.sum_over),
        "unsqueeze": lambda x, dim: x.holding(np.expand_dims(x.array, dim)),
        "view": lambda x, shape: x.holding(x.array.reshape(shape)),
    }


def _cast(x: Tensor, *, dtype: Any = None, **_: Any) -> Tensor:
    if dtype is None:
        return x
    name = str(dtype).removeprefix("torch.")
    if name not in ("float32", "float64"):
        raise ValueError(f"it casts to {name}; only float32 and float64 stand for reals")
    return x if x.array.dtype == object else constant(x.array.astype(name))


def _expand(x: Tensor, shape: Sequence[int]) -> Tensor:
    sides = np.broadcast_shapes(x.array.shape, [1 if side < 0 else side for side in shape])
    return x.holding(np.broadcast_to(x.array, sides))


def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    return x.holding(x.array[tuple(index.array if index else slice(None) for index in indices)])
