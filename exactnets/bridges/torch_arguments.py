"""The arguments of a module's forward, and the shape of one sample of each."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from exactnets.core.numbers import whole

Shape = int | Sequence[int]
Shapes = Shape | Sequence[Shape] | Mapping[str, Shape]


class Arguments(NamedTuple):
    """Each shape begins with a batch of one. Those passed by keyword come last."""

    shapes: list[tuple[int, ...]]
    keywords: list[str]
    names: list[str] | None
    """For the net's inputs, if there are several arguments and each is one named number."""

    def holding(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        count = len(values) - len(self.keywords)
        return tuple(values[:count]), dict(zip(self.keywords, values[count:], strict=True))

    def __str__(self) -> str:
        return " and ".join(str(shape[1:]) for shape in self.shapes)


def read_arguments(module: Any, shape: Shapes | None) -> Arguments:
    signature = _signature(module.forward)
    named = {
        name: parameter
        for name, parameter in signature.parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    needed = [name for name, parameter in named.items() if parameter.default is parameter.empty]
    example = "shape={" + ", ".join(f"{name!r}: ..." for name in needed or named) + "}"
    if shape is None and len(needed) > 1:
        raise ValueError(
            f"the module's forward takes several arguments; give the shape of each, as {example}"
        )
    is_several = isinstance(shape, Sequence) and (
        len(needed) > 1 or any(isinstance(s, Sequence) for s in shape)
    )
    try:
        if isinstance(shape, Mapping):
            bound = signature.bind(**shape)
        else:
            given: Any = shape if is_several else [_width(module) if shape is None else shape]
            bound = signature.bind(*given)
    except TypeError as error:
        raise ValueError(f"shape= does not fit the module's forward: {error}. Give {example}") from None
    shapes = [
        (1, *(whole(side, "shape", least=1) for side in (sides if isinstance(sides, Sequence) else [sides])))
        for sides in (*bound.args, *bound.kwargs.values())
    ]
    if not shapes:
        raise ValueError("a net needs an input; give the shape of at least one argument")
    # What goes into *args has no name.
    names = [name for name in bound.arguments if name in named and name not in bound.kwargs] + [*bound.kwargs]
    is_named = len(names) == len(shapes) > 1 and all(max(sides) == 1 for sides in shapes)
    return Arguments(shapes, list(bound.kwargs), names if is_named else None)


def _signature(forward: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(forward)
    except ValueError:  # A built-in function, such as torch.relu, tells none.
        return inspect.signature(lambda *inputs: None)


def _width(module: Any) -> int:
    for part in module.modules():
        if hasattr(part, "kernel_size"):
            raise ValueError(
                "the module does not tell the size of its images; give shape=(channels, height, width)"
            )
        if hasattr(part, "in_features"):
            return int(part.in_features)
    raise ValueError("the module has no Linear to tell the width of its input; give shape=")
