"""The size of a net as a paper counts it, and bounds on that size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any

from exactnets.analysis.channels import with_identity_layer, without_idle_channels, without_output_bias
from exactnets.analysis.sizes.counts import Sizes
from exactnets.analysis.sizes.reading import Family
from exactnets.core import graph
from exactnets.core.claims import Claim
from exactnets.core.domain import as_domain
from exactnets.core.expr import ZERO, Expr, Value, Variable, as_expr, as_inputs
from exactnets.core.graph import Node
from exactnets.core.integers import as_count, is_whole
from exactnets.core.numbers import Rational, rational
from exactnets.core.unknowns import Unknown
from exactnets.nets.flattening import flatten, stages
from exactnets.nets.net import Net
from exactnets.runtime.budget import DEFAULT_TIMEOUT

CONVENTIONS = ("lin-wang-zhou", "schmidt-hieber", "yarotsky")


@dataclass(frozen=True)
class Architecture:
    """The counts of one net under one convention. docs/lemmas/sizes.md defines them."""

    convention: str
    depth: int
    width: int
    units: int
    n_nonzero: int
    n_parameters: int
    max_weight: Fraction
    widths: tuple[int, ...]
    """The units of each hidden layer."""
    net: Net | None = field(repr=False)
    """The very layers that were counted. None for an expression counted with skip connections."""

    def within(
        self,
        *,
        depth: Rational | None = None,
        width: Rational | None = None,
        units: Rational | None = None,
        n_nonzero: Rational | None = None,
        n_parameters: Rational | None = None,
        max_weight: Rational | None = None,
    ) -> SizeCheck:
        """Compare with upper bounds. The answer is true if all hold, and names those that do not."""
        given = {
            "depth": depth,
            "width": width,
            "units": units,
            "n_nonzero": n_nonzero,
            "n_parameters": n_parameters,
            "max_weight": max_weight,
        }
        bounds = {name: rational(bound) for name, bound in given.items() if bound is not None}
        if not bounds:
            raise ValueError(f"there is nothing to check; give a bound on one of {', '.join(given)}")
        return SizeCheck(self, bounds)


@dataclass(frozen=True, repr=False)
class SizeCheck:
    """Upper bounds on an architecture. `en.report` takes it alone or in a list with proofs."""

    architecture: Architecture
    bounds: Mapping[str, Fraction]

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the bounds that are exceeded."""
        return tuple(name for name, bound in self.bounds.items() if getattr(self.architecture, name) > bound)

    def __bool__(self) -> bool:
        return not self.failed

    def __repr__(self) -> str:
        verdict, sign = ("fails", ">") if self.failed else ("holds", "<=")
        return f"{verdict}: " + ", ".join(
            f"{name} {getattr(self.architecture, name)} {sign} {self.bounds[name]}"
            for name in self.failed or self.bounds
        )


def architecture(
    f: Any,
    *,
    inputs: Any = None,
    convention: str = CONVENTIONS[0],
    on: Any = None,
    nets: Mapping[Variable, tuple[Value, Value]] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Any:
    """Count a net, a piecewise-linear expression or a list of them. Identity channels count.

    With `on`, a value that is proved in time to keep its sign there is carried by one unit, not two.
    If `f` has sizes, the counts are expressions. `nets={g: (L, U)}` then makes the variable g stand for any net on the
    inputs with at most L hidden layers of at most U units.

    >>> from exactnets import relu, variables
    >>> (x,) = variables("x")
    >>> f = x + relu(x - 1)
    >>> architecture(f).within(depth=1, width=2)
    fails: width 3 > 2
    >>> architecture(f, on=x >= 0).within(depth=1, width=2)
    holds: depth 1 <= 1, width 2 <= 2
    """
    if convention not in CONVENTIONS:
        raise ValueError(f"the convention is one of {', '.join(map(repr, CONVENTIONS))}; got {convention!r}")
    if isinstance(f, Claim):
        raise TypeError("a claim has no architecture; pass the net or the expression that it is about")
    outputs = (
        [] if isinstance(f, Net) else [as_expr(part) for part in (f if isinstance(f, list | tuple) else [f])]
    )
    listed: Any = None if inputs is None else [inputs] if isinstance(inputs, Node) else list(inputs)
    if outputs and (nets or any(isinstance(s, Unknown) for s in [*graph.symbols(outputs), *(listed or ())])):
        return Sizes(_family(outputs, listed, nets or {}, convention), as_domain(on), timeout, architecture)
    names = None if listed is None else as_inputs(listed)
    if isinstance(f, Net):
        net = f
        if (on is not None or names is not None) and len(names or ()) != net.n_inputs:
            raise ValueError(f"give inputs= one variable for each of the net's {net.n_inputs} inputs")
    else:
        if names is None:
            names = [symbol for symbol in graph.symbols(outputs) if isinstance(symbol, Variable)]
        if not names or not outputs:
            raise ValueError(
                "a net needs an input and an output; pass an expression, and inputs= if it is constant"
            )
        if convention == "yarotsky":
            return _with_skips(outputs, names)
        net = Net.from_expr(outputs, names)

    # Eq. (1) has at least one hidden layer, and a bias needs one where the output has none.
    has_bias = convention != "yarotsky" and any(net.layers[-1].bias)
    if not net.depth and (has_bias or convention == "lin-wang-zhou"):
        net = with_identity_layer(net)
    if on is not None:
        net = without_idle_channels(net, names or (), on, timeout)
    return _layered(net if convention == "yarotsky" else without_output_bias(net), convention)


def _family(
    outputs: list[Expr], inputs: list[Any] | None, nets: Mapping[Any, Any], convention: str
) -> Family:
    symbols = graph.symbols(outputs)
    if inputs is None:
        inputs = [s for s in symbols if s.sort in ("real", "sequence") and s not in nets]
    if (
        not inputs
        or len(set(inputs)) < len(inputs)
        or any(getattr(s, "sort", "") not in ("real", "sequence") for s in inputs)
    ):
        raise ValueError(
            f"inputs= takes distinct variables and sequences of numbers, at least one; got {inputs!r:.80}"
        )
    teachers = {}
    for name, pair in nets.items():
        if not isinstance(name, Variable) or name not in set(symbols) - set(inputs):
            raise ValueError(
                f"a key of nets= is a variable of the expression that is not an input; got {name!r:.60}"
            )
        sizes = (
            [as_count(size, "a depth or a width") for size in pair] if isinstance(pair, tuple | list) else []
        )
        if len(sizes) != 2 or not all(is_whole(size, natural=True) for size in sizes):
            raise ValueError(f"nets= takes a pair (depth, width) of numbers or sizes; got {pair!r:.60}")
        teachers[name] = sizes[0], sizes[1]
    return Family(outputs, inputs, teachers, convention)


def _layered(net: Net, convention: str) -> Architecture:
    depth, units = net.depth, sum(net.widths)
    width = max(net.width, net.n_inputs) if convention == "lin-wang-zhou" else net.width
    weights = sum(a * b for a, b in pairwise([net.n_inputs, *net.widths, net.n_outputs]))
    if convention == "yarotsky":
        depth, units = depth + 2, units + net.n_outputs
        weights = sum(layer.weights.n_nonzero for layer in net.layers)
    return Architecture(
        convention, depth, width, units, net.n_nonzero, weights + units, net.max_weight, net.widths, net
    )


def _with_skips(outputs: Sequence[Expr], inputs: Sequence[Variable]) -> Architecture:
    flat = flatten(outputs, inputs)
    # A unit that cancels out of every output is no part of the net.
    hidden = stages(flat, len(inputs))
    counted = [*(flat.units[index - len(inputs)] for index in hidden), *flat.results]
    widths = tuple(count for _, count in sorted(Counter(hidden.values()).items()))
    entries = [entry for form, bias in counted for entry in (*form.values(), bias)]
    return Architecture(
        convention="yarotsky",
        depth=len(widths) + 2,
        width=max(widths, default=0),
        units=len(counted),
        n_nonzero=sum(map(bool, entries)),
        n_parameters=len(entries),
        max_weight=max(map(abs, entries), default=ZERO),
        widths=widths,
        net=None,
    )
