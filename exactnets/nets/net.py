"""ReLU nets with exact weights: a graph of blocks, and on request the layers of Lin, Wang and Zhou's eq. (1)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from exactnets.core import graph
from exactnets.core.expr import Call, Expr, Variable, as_expr, as_inputs, output
from exactnets.core.graph import Node
from exactnets.core.numbers import datum, rational, vector
from exactnets.core.reals import Ends, Real
from exactnets.nets.names import Names, checked, point_in_order_of
from exactnets.runtime.registry import provider

# The blocks bring in NumPy, so they load when the first net is built.
if TYPE_CHECKING:
    from exactnets.nets.blocks import Block, Exact
    from exactnets.nets.layer import Layer

ROUNDED_BITS = 64


@dataclass(frozen=True, repr=False, eq=False)
class Net:
    """Blocks, each a function of the input or of earlier blocks. The last gives the output.

    Nets are equal when their blocks are, or if they have no convolutions or maxima, their layers.

    >>> net = Net.from_layers([([[1], [-1]], [0, 0]), ([[1, 1]], [0])])
    >>> net(-3), net.depth, net.width, net.n_parameters
    (Fraction(3, 1), 1, 2, 6)
    """

    n_inputs: int
    blocks: tuple[Block, ...]
    input_names: Names | None = None
    """One name for each input, by which a table's columns are found. No part of equality or of a certificate."""

    def __post_init__(self) -> None:
        if not self.blocks or not self.n_inputs or not self.n_outputs:
            raise ValueError("a net needs at least one layer, one input and one output")
        read = {source for block in self.blocks for source in block.sources}
        if idle := set(range(1, len(self.blocks))) - read:
            raise ValueError(f"block {min(idle) - 1} feeds no other; remove it")
        if self.input_names is not None:
            object.__setattr__(self, "input_names", checked(self.input_names, self.n_inputs))

    def with_input_names(self, names: Iterable[str] | None) -> Net:
        """The same net with these names for its inputs, in order; None removes them.

        >>> net = Net.from_layers([([[1, -1]], [0])]).with_input_names(["gain", "loss"])
        >>> net({"loss": 1, "gain": 5})
        Fraction(4, 1)
        """
        return replace(self, input_names=None if names is None else checked(names, self.n_inputs))

    @classmethod
    def from_layers(cls, layers: Iterable[Layer | tuple[Any, Any]]) -> Net:
        """From [(W, b), ...], with each W of shape (outputs, inputs). A float is its exact binary value."""
        from exactnets.nets.wiring import chained

        return cls(*chained(layers))

    @classmethod
    def from_expr(cls, expr: Any, inputs: Iterable[Variable]) -> Net:
        """The net of a piecewise-linear expression, or of a list of them, one for each output."""
        from exactnets.nets.flattening import to_blocks

        names = as_inputs(inputs)
        outputs = [as_expr(part) for part in (expr if isinstance(expr, Iterable) else [expr])]
        return cls(len(names), tuple(to_blocks(outputs, names)))

    def after(self, *nets: Net) -> Net:
        """This net applied to the outputs of others, which share their inputs. Their blocks come first, in order."""
        from exactnets.nets.wiring import composed

        parts = [(net.blocks, net.n_outputs) for net in nets]
        named = {net.input_names for net in nets} - {None}
        names = named.pop() if len(named) == 1 else None
        return Net(nets[0].n_inputs, composed(self.without_bumps.blocks, parts), names)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The length of each value: the input, then the output of each block."""
        sizes = [self.n_inputs]
        for block in self.blocks:
            sizes.append(block.size(sizes))
        return tuple(sizes)

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """For each value, the number of hidden layers before it."""
        levels = [0]
        for block in self.blocks:
            levels.append(block.depth + max([levels[source] for source in block.sources], default=0))
        return tuple(levels)

    @property
    def n_outputs(self) -> int:
        return self.sizes[-1]

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return self.levels[-1]

    @cached_property
    def n_stored(self) -> int:
        """The number of non-zero numbers that the blocks hold, with a kernel counted once for each window."""
        return sum(block.n_stored for block in self.blocks)

    @property
    def bumps(self) -> Any:
        """The first block of bumps, or None."""
        return next((block for block in self.blocks if block.name == "bumps"), None)

    @property
    def has_windows(self) -> bool:
        """Whether it holds a convolution or a maximum."""
        return any(block.name in ("conv", "max") for block in self.blocks)

    @cached_property
    def is_rational(self) -> bool:
        """False if it holds a square root, as most nets with batch normalization do."""
        return all(block.is_rational for block in self.blocks)

    def rounded(self, bits: int = ROUNDED_BITS) -> Net:
        """Another net: this one with each irrational factor rounded to a relative error below 2^-bits."""
        return (
            self
            if self.is_rational
            else replace(self, blocks=tuple(block.rounded(bits) for block in self.blocks))
        )

    @cached_property
    def written_out(self) -> Net:
        """The same function from affine, ReLU and root blocks alone."""
        return self._replaced(lambda block, first: block.written_out(first))

    @cached_property
    def without_bumps(self) -> Net:
        """The same function with only its bumps written out. Convolutions and maxima stay blocks."""
        return self._replaced(
            lambda block, first: block.written_out(first) if block.name == "bumps" else [block]
        )

    @cached_property
    def without_windows(self) -> Net:
        """The same function with only its convolutions and maxima written out."""
        return self._replaced(
            lambda block, first: [block] if block.name == "bumps" else block.written_out(first)
        )

    def _replaced(self, parts: Callable[[Block, int], Sequence[Block]]) -> Net:
        blocks: list[Block] = []
        places = [0]
        for block in self.blocks:
            blocks += parts(block.moved(places.__getitem__), len(blocks) + 1)
            places.append(len(blocks))
        is_same = [block.name for block in blocks] == [block.name for block in self.blocks]
        return self if is_same else replace(self, blocks=tuple(blocks))

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The same function as affine maps with a ReLU after all but the last. A skip becomes identity channels."""
        if not self.is_rational:
            raise ValueError(
                "the net's weights hold irrational square roots, so it has no exact layers; "
                "net.rounded() is a nearby net that has"
            )
        return self._near_layers

    @cached_property
    def _near_layers(self) -> tuple[Layer, ...]:
        from exactnets.nets.layering import to_layers

        plain = self.rounded().written_out
        return tuple(to_layers(plain.blocks, plain.sizes, plain.levels))

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each hidden layer, identity channels included."""
        enough = 2 * sum(self.sizes[1:])
        outline = self._replaced(lambda block, first: block.outline(first, enough))
        return tuple(layer.n_outputs for layer in outline._near_layers[:-1])

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return max(self.widths, default=0)

    @property
    def n_parameters(self) -> int:
        """Eq. (2) with d_0 the number of inputs, plus the output biases that are not zero."""
        sizes = [self.n_inputs, *self.widths, self.n_outputs]
        return (
            sum(a * b for a, b in pairwise(sizes))
            + sum(self.widths)
            + self._near_layers[-1].offsets.n_nonzero
        )

    @property
    def n_nonzero(self) -> int:
        """The number of weights and biases in the layers that are not zero."""
        return sum(layer.n_nonzero for layer in self._near_layers)

    @cached_property
    def max_weight(self) -> Any:
        """The largest absolute value of a weight or bias in the layers; a float if those are not rational."""
        largest = max(layer.max_weight for layer in self._near_layers)
        return largest if self.is_rational else float(largest)

    def __call__(self, *arguments: Any) -> Any:
        """The exact output at numbers, or an expression at expressions; a tuple if there are several.

        One list or array may stand for all the arguments; it is data, so it may hold floats. A dict or a
        Series is matched to `input_names`.
        """
        values: Sequence[Any]
        if len(arguments) == 1 and isinstance(arguments[0], Iterable):
            listed = list(point_in_order_of(self.input_names, arguments[0]))
            values = (
                listed if any(isinstance(value, Expr) for value in listed) else vector(listed, "the input")
            )
        else:
            # A NumPy scalar was unpacked from an array, so it is data too.
            values = [datum(value.item()) if hasattr(value, "dtype") else value for value in arguments]
        if len(values) != self.n_inputs:
            raise ValueError(f"the net takes {self.n_inputs} inputs, got {len(values)}")
        if any(isinstance(value, Expr) for value in values):
            call = NetCall(self, *map(as_expr, values))
            outputs: Sequence[Any] = [output(call, index) for index in range(self.n_outputs)]
        else:
            outputs = self.exact_outputs([rational(value) for value in values])
        return outputs[0] if self.n_outputs == 1 else tuple(outputs)

    def run(self, points: Exact, bits: int = ROUNDED_BITS) -> Exact:
        """The outputs at many points. They are enclosures if the points are, or if the net is not rational."""
        values = [points]
        for block in (self if points.radii is None else self.without_bumps).blocks:
            values.append(block.exact(values, bits))
        return values[-1]

    def exact_outputs(self, point: Sequence[Any]) -> list[Any]:
        """Fractions, or `Real`s where an output may be irrational."""
        from exactnets.nets.blocks import Exact

        is_exact = all(isinstance(x, Fraction) for x in point)
        if is_exact and self.is_rational:
            numerators, denominator, _ = self.run(Exact.of([point]))
            return [Fraction(value, denominator) for value in numerators[:, 0]]

        @cache
        def ends(bits: int) -> list[Ends]:
            if is_exact:
                given = Exact.of([point])
            else:
                both, below, _ = Exact.of(list(zip(*(Real.of(x).ends(bits) for x in point), strict=True)))
                given = Exact(both[:, :1] + both[:, 1:], 2 * below, both[:, 1:] - both[:, :1])
            centres, below, radii = self.run(given, bits)
            pairs = zip(centres[:, 0], (0 * centres if radii is None else radii)[:, 0], strict=True)
            return [
                (Fraction(centre - radius, below), Fraction(centre + radius, below))
                for centre, radius in pairs
            ]

        def entry(index: int) -> Any:
            return Real(lambda bits: ends(bits)[index]).simplified()

        return list(map(entry, range(self.n_outputs)))

    def evaluate(self, X: Any, *, tolerance: float = 1e-9, threads: int | None = None) -> Any:
        """Floats within tolerance * max(1, |exact|) of the net: (n, d) -> (n,), or (n, k) for k outputs.

        Rows that float64 cannot hold, such as Fractions, are evaluated exactly. A flat array is n points if the net
        has one input. Chunks of rows run on `threads` threads, by default one for each core.
        """
        return provider("evaluate")(self, X, tolerance=tolerance, threads=threads)

    def evaluate_mp(self, x: Any, digits: int = 50) -> Any:
        """The output at one point as an mpmath number with this many digits."""
        return provider("evaluate_mp")(self, x, digits=digits)

    def to_numpy(self, dtype: Any = "float64", sparse: bool = False, on: Any = None) -> list[tuple[Any, Any]]:
        """[(W, b), ...] in floats, each W of shape (out, in). Refused if they stray from the net on `on`.

        The refusal is an `InaccurateExport`, a ValueError that names the point. If a weight had to be rounded,
        there is a `RoundedWeights` warning. With `sparse`, each W is a SciPy CSR array.
        """
        return provider("to_numpy")(self, dtype=dtype, sparse=sparse, on=on)

    def to_torch(self, dtype: Any = "float64", on: Any = None) -> Any:
        """A torch.nn.Module from (..., inputs) to (..., outputs), with a submodule for each block.

        It is refused if it strays from the net on `on`, and warns if a weight was rounded. If none was, `from_torch`
        gives back an equal net. Weights and biases are parameters; roots and the places of bumps are buffers.
        """
        return provider("to_torch")(self, dtype=dtype, on=on)

    def save(self, path: Any, **options: Any) -> bool:
        """Write the net in the format that the suffix of `path` names; True if the file has the exact weights.

        .onnx and .npz take `dtype`, "float64" or "float32". They and .nnet are first tried against the exact net on
        the box `on`, and with `data=(X, y)` must also give the labels y at the rows X. For .onnx, `exact=False`
        stores plain floats. For .npz, `sparse` says whether to write CSR matrices; by default it does above
        10,000,000 dense entries.
        """
        return provider("save")(self, path, **options)

    @cached_property
    def encoded(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The net as certificates and files hold it, and the binary arrays that this names."""
        store: dict[str, bytes] = {}
        return {"inputs": self.n_inputs, "blocks": [[b.name, *b.fields(store)] for b in self.blocks]}, store

    @classmethod
    def decoded(cls, definition: Any, store: Mapping[str, bytes]) -> Net:
        from exactnets.checker import tensors
        from exactnets.nets.blocks import KINDS

        read = tensors.Net(definition, store)
        named = zip(definition["blocks"], read.blocks, read.sizes[1:], strict=True)
        return cls(
            read.sizes[0], tuple(KINDS[name].decoded(block, size) for (name, *_), block, size in named)
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Net) or hash(self) != hash(other):
            return False
        has_layers = self.is_rational and not self.has_windows and not other.has_windows
        return self.blocks == other.blocks or (has_layers and self.layers == other.layers)

    def __hash__(self) -> int:
        return hash((self.n_inputs, self.n_outputs, self.depth, self.is_rational))

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is quicker to rebuild than to send to another process.
        return {"n_inputs": self.n_inputs, "blocks": self.blocks, "input_names": self.input_names}

    def _repr_latex_(self) -> str | None:
        return provider("latex_view")(self)

    def __repr__(self) -> str:
        # The width would need the convolutions written out.
        names = [block.name for block in self.blocks]
        last = (
            f"convolutions={names.count('conv')}, maxima={names.count('max')}"
            if self.has_windows
            else f"width={self.width}"
        )
        return f"Net(inputs={self.n_inputs}, outputs={self.n_outputs}, depth={self.depth}, {last})"


class NetCall(Call):
    """A net applied to expressions. It stays whole, so that a certificate names the very net."""

    __slots__ = ("net",)

    def __init__(self, net: Net, *arguments: Node) -> None:
        super().__init__(*arguments)
        self.net = net

    @property
    def callee(self) -> Net:
        return self.net

    def rebuild(self, children: Sequence[Any]) -> NetCall:
        return NetCall(self.net, *children)

    def compute(self, values: Sequence[Any]) -> Sequence[Any]:
        if not self.net.is_rational or all(isinstance(value, Fraction | Real) for value in values):
            return self.net.exact_outputs(values)
        # Algebraic numbers stay exact through sums and ReLUs.
        inputs = [Variable("input") for _ in values]
        return graph.evaluate(NetCall(self.net, *inputs).body(), dict(zip(inputs, values, strict=True)))

    def expand(self) -> Sequence[Expr]:
        values = [[as_expr(child) for child in self.children]]
        for block in self.net.written_out.blocks:
            values.append(block.express(values))
        return values[-1]
