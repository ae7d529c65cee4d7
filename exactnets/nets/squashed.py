"""A net that ends in Softmax, LogSoftmax, Sigmoid or Tanh."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from exactnets.core.squashing import FUNCTIONS, JOINT, squash
from exactnets.nets.names import Names
from exactnets.nets.net import Net
from exactnets.runtime.registry import provider

T = TypeVar("T")


class Head(NamedTuple):
    """A function, and the outputs that it replaces by its values at them."""

    function: str
    outputs: tuple[int, ...]


@dataclass(frozen=True, repr=False, init=False)
class Squashed:
    """The net `logits`, followed by "softmax", "log_softmax", "sigmoid" or "tanh". It is not a `Net`.

    `heads` is one of those names, for all the outputs, or a list of (name, outputs). Other outputs stay as they are.

    >>> model = Squashed(Net.from_layers([([[1], [-1]], [0, 0])]), "softmax")
    >>> model(0), model(1)
    ((Fraction(1, 2), Fraction(1, 2)), (0.8807970779778824..., 0.11920292202211756...))
    """

    logits: Net
    heads: tuple[Head, ...]

    def __init__(self, logits: Net, heads: str | Iterable[tuple[str, Iterable[int]]]) -> None:
        if not isinstance(logits, Net):
            raise TypeError(f"the logits must be a Net, got {type(logits).__name__}")
        places = range(logits.n_outputs)
        listed = [(heads, places)] if isinstance(heads, str) else heads
        groups: list[tuple[str, list[int]]] = [(function, list(outputs)) for function, outputs in listed]
        for function, _ in groups:
            if function not in FUNCTIONS:
                raise ValueError(f"a head is one of {', '.join(FUNCTIONS)}, not {function!r:.40}")
        taken = [index for _, outputs in groups for index in outputs]
        if not taken or not all(type(i) is int and i in places for i in taken) or len({*taken}) < len(taken):
            raise ValueError(f"heads must name outputs from 0 to {places[-1]}, and none of them twice")
        # One spelling for each function, so that equal models have equal heads.
        alone = [
            (f, [i for g, outputs in groups if g == f for i in outputs]) for f in FUNCTIONS if f not in JOINT
        ]
        groups = [group for group in groups if group[0] in JOINT] + alone
        found = [Head(function, tuple(sorted(outputs))) for function, outputs in groups if outputs]
        object.__setattr__(self, "logits", logits)
        object.__setattr__(self, "heads", tuple(sorted(found, key=lambda head: head.outputs)))

    @property
    def n_inputs(self) -> int:
        return self.logits.n_inputs

    @property
    def n_outputs(self) -> int:
        return self.logits.n_outputs

    @property
    def input_names(self) -> Names | None:
        return self.logits.input_names

    def with_input_names(self, names: Iterable[str] | None) -> Squashed:
        return Squashed(self.logits.with_input_names(names), self.heads)

    @property
    def ending(self) -> str:
        """The names of its heads."""
        return " and ".join(dict.fromkeys(head.function for head in self.heads))

    @property
    def refusal(self) -> str:
        """What to tell someone who passed it where only a Net or an expression will do."""
        return (
            f"the model ends in {self.ending}, so it is no ReLU net. For the net before that, pass its .logits "
            "(exactnets convert --logits); for expressions of its outputs, call it on variables"
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            is_of_nets = not name.startswith("_") and (hasattr(Net, name) or name in Net.__annotations__)
            raise AttributeError(f"a Squashed has no {name}" + (f": {self.refusal}" if is_of_nets else ""))

    def __call__(self, *arguments: Any) -> Any:
        """As a `Net`: exact at numbers, where most values are `Real`s, and expressions at expressions."""
        logits = self.logits(*arguments)
        return self.squash([logits])[0] if self.n_outputs == 1 else tuple(self.squash(logits))

    def squash(self, logits: Sequence[Any]) -> list[Any]:
        """The outputs at these logits."""
        values = list(logits)
        for function, outputs in self.heads:
            for index, value in zip(outputs, squash(function, [logits[i] for i in outputs]), strict=True):
                values[index] = value
        return values

    def exact_outputs(self, point: Sequence[Any]) -> list[Any]:
        return self.squash(self.logits.exact_outputs(point))

    def evaluate(self, X: Any, *, tolerance: float = 1e-9, threads: int | None = None) -> Any:
        """Floats within tolerance * max(1, |exact|) of the model: (n, d) -> (n,), or (n, k) for k outputs."""
        return provider("evaluate")(self, X, tolerance=tolerance, threads=threads)

    def evaluate_mp(self, x: Any, digits: int = 50) -> Any:
        """The output at one point as an mpmath number with this many digits."""
        return provider("evaluate_mp")(self, x, digits=digits)

    def to_torch(self, dtype: Any = "float64", on: Any = None) -> Any:
        """As `Net.to_torch`, with its heads."""
        return provider("to_torch")(self, dtype=dtype, on=on)

    def save(self, path: Any, **options: Any) -> bool:
        """Write it, with its heads, as .onnx or .json; True if the file has the exact weights."""
        return provider("save")(self, path, **options)

    def __repr__(self) -> str:
        (function, outputs), *_ = self.heads
        heads = function if len(outputs) == self.n_outputs else list(map(tuple, self.heads))
        return f"Squashed({self.logits!r}, {heads!r})"


def logits_of(model: Net | Squashed) -> Net:
    return model.logits if isinstance(model, Squashed) else model


def plain(model: T | Squashed) -> T:
    """The argument itself, for whatever needs a piecewise-linear function."""
    if isinstance(model, Squashed):
        raise ValueError(model.refusal)
    return model
