"""The exact net of a PyTorch module, from the graph of core ATen operators that torch.export gives."""

import copy
import math
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from exactnets.bridges import torch_images, torch_weights
from exactnets.bridges.live_runs import disagreement
from exactnets.bridges.torch_arguments import Arguments, Shapes, read_arguments
from exactnets.nets import images, tensors
from exactnets.nets.arrays import Array
from exactnets.nets.heads import marked, with_heads
from exactnets.nets.net import Net
from exactnets.nets.squashed import Squashed
from exactnets.nets.tensors import add, matmul, multiply, subtract
from exactnets.nets.tracing import Tensor, Trace, constant

_FAILURES = (RuntimeError, ValueError, TypeError, LookupError, AssertionError, AttributeError)
_STORE_WEIGHTS = ". Store the computed weights first, with torch.nn.utils.parametrize.remove_parametrizations"


def from_torch(module: Any, *, shape: Shapes | None = None) -> Net | Squashed:
    """The net of `module` in evaluation mode; the module itself is left as it is.

    `shape` is that of one sample, without the batch. By default it is the width of the first Linear. For a
    forward with several arguments it is a list with a shape for each, or a dict by name. The net's inputs are the
    arguments, flattened and joined in the order of forward's signature; its outputs are joined likewise. If each of
    several arguments is one number, their names become `input_names`.

    Computed weights, as in weight or spectral normalization, are their formula's value over the reals.
    """
    if not any(
        kind.__name__ == "Module" and kind.__module__.startswith("torch.") for kind in type(module).__mro__
    ):
        raise TypeError(
            f"from_torch takes a torch.nn.Module, got {type(module).__name__}; load a state dict into its module"
        )
    import torch

    from exactnets.bridges.torch_export import TorchNet
    from exactnets.bridges.torch_round_trip import whole_blocks

    sample = read_arguments(module, shape)
    with _in_evaluation_mode(module) as frozen:
        stored = [part for part in (*frozen.parameters(), *frozen.buffers()) if part.is_floating_point()]
        dtype = next((weight.dtype for weight in frozen.parameters()), torch.get_default_dtype())
        with whole_blocks(frozen) as block:
            net = _read(_export(frozen, sample, dtype), sample, _OPERATORS | {"exactnets::block": block})
        unit = max(torch.finfo(kind).eps for kind in {dtype, *(part.dtype for part in stored)})
        fault = disagreement(net, lambda X: _run(frozen, X, sample, dtype), unit)
        if fault:
            # A cancellation that the net has folded away can round by far more than the net's own sums.
            with suppress(*_FAILURES):
                wide = frozen.double()
                fault = disagreement(net, lambda X: _run(wide, X, sample, torch.float64), 2.0**-24) and fault
    if fault:
        raise ValueError(
            f"the module does not compute the graph that PyTorch traces from it: {fault}. Keep forward and its hooks "
            "free of state, randomness and tests for tracing"
        )
    is_ours = type(module) is TorchNet and module.in_features == net.n_inputs
    return net.with_input_names(module.input_names if is_ours else sample.names)


@contextmanager
def _in_evaluation_mode(module: Any) -> Iterator[Any]:
    """A copy. A closure in it still reaches the module itself, so that is out of training too for the while."""
    import torch

    states = [(part, dict(vars(part))) for part in module.modules()]
    # Pruning and weight normalization keep computed weights, which cannot be deep-copied.
    computed = {
        id(value): value.detach().clone()
        for _, state in states
        for value in state.values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    try:
        frozen = copy.deepcopy(module, computed).cpu()
        frozen.eval()
    except _FAILURES as error:
        raise ValueError(f"the module cannot be copied to the CPU: {_first_line(error)}") from error
    try:
        for part, _ in states:
            part.training = False
        with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
            # PyTorch warns of its own use of its deprecated parts, and of the weights that its hooks assign.
            warnings.simplefilter("ignore")
            yield frozen
    finally:
        for part, state in states:
            part.training = state.get("training", False)
            vars(part).update(state)


def _run(module: Any, X: Array, sample: Arguments, dtype: Any) -> Array:
    import torch
    from torch.utils._pytree import tree_leaves

    def call(x: Array) -> Any:
        parts = torch.tensor(x, dtype=dtype).split(list(map(math.prod, sample.shapes)))
        positional, keywords = sample.holding(list(map(torch.reshape, parts, sample.shapes)))
        return module(*positional, **keywords)

    try:
        with torch.no_grad():
            outputs = [tree_leaves(call(x)) for x in X]
        return np.array([torch.cat([part.double().ravel() for part in parts]).numpy() for parts in outputs])
    except _FAILURES as error:
        raise ValueError(f"the module fails on a sample of shape {sample}: {_first_line(error)}") from error


def _read(program: Any, sample: Arguments, operators: dict[str, Callable[..., Any]]) -> Net | Squashed:
    import torch

    trace, stored = Trace(sample.shapes), {**program.state_dict, **program.constants}
    values: dict[str, Any] = {}
    inputs = iter(trace.inputs)
    for spec in program.graph_signature.input_specs:
        is_input = spec.kind.name == "USER_INPUT"
        values[spec.arg.name] = next(inputs) if is_input else _constant(stored[spec.target])
    for node in program.graph.nodes:
        if node.op != "call_function" or not node.users:
            continue
        name = node.target.__name__.partition(".")[0]
        if node.target is not operator.getitem and getattr(node.target, "namespace", "") != "aten":
            name = f"{getattr(node.target, 'namespace', node.target.__module__)}::{name}"
        where = f"{name} at {_place(node)}"
        cure = _STORE_WEIGHTS if "parametrizations." in where else ""
        if name not in operators:
            raise ValueError(
                f"unsupported operator {where}. An exact net is made of affine maps, convolutions, pooling, ReLU, "
                "LeakyReLU, abs, minimum, maximum and clamp, and may end in softmax, log_softmax, sigmoid or tanh"
                + cure
            )
        arguments, options = torch.fx.node.map_arg(
            (node.args, node.kwargs), lambda source: values[source.name]
        )
        try:
            values[node.name] = _typed(
                torch_weights.applied(name, operators[name], arguments, options), node.meta["val"]
            )
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"cannot read {where}: {error}{cure}") from None
    outputs = program.graph_signature.user_outputs
    if len(outputs) != len(program.graph_signature.output_specs) or not all(
        name in values for name in outputs
    ):
        raise ValueError(
            "the module's forward must return tensors, and change neither its input nor its buffers"
        )
    return with_heads(
        trace.net(tensors.flattened(torch_weights.multiplied([values[name] for name in outputs])))
    )


def _typed(result: Any, traced: Any) -> Any:
    """The result with the shape and the kind of numbers that PyTorch gives it."""
    if not isinstance(result, Tensor):
        return result
    if traced.is_complex() or result.shape != tuple(traced.shape):
        raise ValueError(
            f"PyTorch gives it {traced.dtype} in the shape {list(traced.shape)}, which is not read"
        )
    if traced.is_floating_point():
        return constant(result.exact(), result.shape) if result.is_whole else result
    if result.varies:
        raise ValueError(f"it gives {traced.dtype}; only floats stand for reals")
    return tensors.as_whole(result, str(traced.dtype).removeprefix("torch."))


def _export(module: Any, sample: Arguments, dtype: Any) -> Any:
    import torch

    kept = torch.export.default_decompositions()
    for name in ("_prelu_kernel", "tril", "triu", *torch_images.KEPT):
        overloads = getattr(torch.ops.aten, name)
        kept.pop(overloads.vec if "upsample" in name else overloads.default, None)
    zeros = sample.holding([torch.zeros(shape, dtype=dtype) for shape in sample.shapes])
    try:
        return torch.export.export(module, *zeros, strict=False).run_decompositions(kept)
    except _FAILURES as error:
        raise ValueError(
            f"PyTorch cannot trace the module on one sample of shape {sample}: "
            f"{_first_line(error)}. Give the sample's shape as shape=, and keep forward free of branches on the data"
        ) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def _place(node: Any) -> str:
    paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    return f"the submodule {paths[-1]!r}" if paths else f"node {node.name!r} of forward"


def _constant(tensor: Any) -> Tensor:
    if tensor.is_complex() or tensor.is_quantized:
        raise ValueError(
            f"the module holds a tensor of {tensor.dtype}; only floats, integers and bools are read"
        )
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return constant((tensor.float() if is_narrow else tensor).detach().to_dense().numpy(force=True))


def _along(function: str, x: Tensor, dim: int) -> Tensor:
    # A module written for bare vectors has dim=0, and on a batch of one that would make every output constant.
    if dim in (0, -len(x.shape)) and x.shape[:1] == (1,) and math.prod(x.shape) > 1:
        raise ValueError(
            f"it runs along dimension {dim}, which is the batch, since a module is read on a batch of one sample. "
            "For the classes, give dim=-1"
        )
    return marked(function, x, [dim])


def _lift(value: Any) -> Any:
    return value if value is None or isinstance(value, Tensor) else constant(value)


def _batch_norm(
    x: Tensor, scale: Any, bias: Any, mean: Tensor, variance: Tensor, _: float, eps: float
) -> Any:
    return (tensors.batch_norm(x, scale or constant(1), bias or constant(0), mean, variance, eps),)


def _reduction(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, dim=None, keepdim=False, dtype=None: operation(
        _cast(x, dtype=dtype), dim or range(x.array.ndim), keepdim
    )


def _cast(x: Tensor, *, dtype: Any = None, **_: Any) -> Tensor:
    if dtype is None:
        return x
    name = str(dtype).removeprefix("torch.")
    if name not in ("float32", "float64"):
        raise ValueError(f"it casts to {name}; only float32 and float64 stand for reals")
    return x if x.form else constant(x.array.astype(name))


def _index(x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    if any(index and (not index.is_whole or index.array.dtype.kind != "i") for index in indices):
        raise ValueError("its indices must be constant integers, not a mask")
    return x.holding(x.array[tuple(index.array if index else slice(None) for index in indices)])


def _extreme(operation: Callable[..., Tensor]) -> Callable[..., Any]:
    """Along one axis it has a second output, the indices."""
    return lambda x, dim=None, keepdim=False: (
        operation(x, range(x.array.ndim), False) if dim is None else (operation(x, [dim], keepdim),)
    )


def _item(parts: Sequence[Tensor], index: int) -> Tensor:
    if index >= len(parts):
        raise ValueError("only the values are piecewise linear, not their indices or statistics")
    return parts[index]


_OPERATORS: dict[str, Callable[..., Any]] = {
    **torch_images.OPERATORS,
    **dict.fromkeys(["alias", "clone", "detach", "lift_fresh_copy"], lambda x, **_: x),
    "_log_softmax": lambda x, dim, _: _along("log_softmax", x, dim),
    "_native_batch_norm_legit_no_training": _batch_norm,
    "_prelu_kernel": tensors.leaky_relu,
    "_softmax": lambda x, dim, _: _along("softmax", x, dim),
    "_to_copy": _cast,
    "abs": tensors.absolute,
    "add": lambda a, b, alpha=1: add(a, multiply(_lift(b), constant(alpha))),
    "addmm": lambda c, a, b, beta=1, alpha=1: add(
        multiply(matmul(a, b), constant(alpha)), multiply(c, constant(beta))
    ),
    "amax": _reduction(images.max_over),
    "amin": _reduction(images.min_over),
    "bmm": matmul,
    "cat": lambda parts, dim=0: tensors.concatenate(parts, dim),
    "clamp": lambda x, min=None, max=None: tensors.clip(x, _lift(min), _lift(max)),
    "div": lambda a, b: tensors.divide(a, _lift(b)),
    "expand": lambda x, shape: x.broadcast(np.broadcast_shapes(x.shape, [abs(side) for side in shape])),
    "getitem": _item,
    "hardtanh": lambda x, min_val=-1, max_val=1: tensors.clip(x, constant(min_val), constant(max_val)),
    "index": _index,
    "leaky_relu": lambda x, negative_slope=0.01: tensors.leaky_relu(x, constant(negative_slope)),
    "linalg_vector_norm": torch_weights.norm,
    "max": _extreme(images.max_over),
    "maximum": tensors.maximum,
    "mean": _reduction(tensors.mean_over),
    "min": _extreme(images.min_over),
    "minimum": tensors.minimum,
    "mm": matmul,
    "mul": lambda a, b: multiply(a, _lift(b)),
    "neg": tensors.negate,
    "permute": lambda x, dims: x.holding(x.array.transpose(dims)),
    "relu": tensors.relu,
    "rsqrt": lambda x: tensors.divide(constant(1), tensors.square_root(x)),
    "select": lambda x, dim, index: x.holding(np.take(x.array, index, dim)),
    "sigmoid": lambda x: marked("sigmoid", x),
    "slice": lambda x, dim=0, start=None, end=None, step=1: x.holding(
        np.take(x.array, np.arange(x.shape[dim])[start:end:step], dim)
    ),
    "split_with_sizes": lambda x, sizes, dim=0: [
        x.holding(part) for part in np.split(x.array, np.cumsum(sizes)[:-1], dim)
    ],
    "sqrt": tensors.square_root,
    "squeeze": lambda x, dims: x.holding(
        x.array.squeeze(tuple(dim for dim in np.ravel(dims) if x.shape[dim] == 1))
    ),
    "sub": lambda a, b, alpha=1: subtract(_lift(a), multiply(_lift(b), constant(alpha))),
    "sum": _reduction(tensors.sum_over),
    "tanh": lambda x: marked("tanh", x),
    "tril": lambda x, diagonal=0: multiply(x, constant(np.tril(np.ones(x.shape[-2:]), diagonal))),
    "triu": lambda x, diagonal=0: multiply(x, constant(np.triu(np.ones(x.shape[-2:]), diagonal))),
    "unsqueeze": lambda x, dim: x.holding(np.expand_dims(x.array, dim)),
    "view": lambda x, shape: x.holding(x.array.reshape(shape)),
}
