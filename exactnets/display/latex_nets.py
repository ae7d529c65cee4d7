"""A net's weight matrices in LaTeX."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactnets.display import latex_atoms as atoms
from exactnets.nets.layer import Layer
from exactnets.nets.net import Net

_PMATRIX_COLUMNS = 10


def net_rows(net: Net, *, max_size: int, digits: int | None) -> list[str]:
    """The rows of an `aligned` block: the net as a composition, then W and b for each layer."""
    layers, count = net.rounded().layers, net.depth + 1
    # Roots are shown as decimals, after the sign for "about".
    digits = digits if net.is_rational else digits or 4
    sizes = [net.n_inputs, *net.widths, net.n_outputs]
    rows = [f"N(x) &= {_composition(count)}"]
    for index in _kept(count, max_size):
        if index is None:
            rows.append(r"&\;\;\vdots")
            continue
        W, b = f"W_{{{index + 1}}}", f"b_{{{index + 1}}}"
        outputs, inputs = sizes[index + 1], sizes[index]
        space = f"\\in \\mathbb{{Q}}^{{{outputs} \\times {inputs}}}"
        layer, shown = layers[index], _kept(outputs, max_size)
        weights = _matrix([_row(layer, row, _kept(inputs, max_size)) for row in shown], digits)
        bias = _matrix([[r"\vdots" if row is None else layer.offsets[row]] for row in shown], digits)
        shape = f" {space}" if max(outputs, inputs) > max_size else ""
        rows.append(f"{W} &{weights}{shape}, \\quad {b} {bias}")
    return rows


def _composition(count: int) -> str:
    if count > 4:
        return f"W_{{{count}}} \\sigma(\\cdots \\sigma(W_{{1}} x + b_{{1}}) \\cdots) + b_{{{count}}}"
    text = "W_{1} x + b_{1}"
    for index in range(2, count + 1):
        text = f"W_{{{index}}} \\sigma({text}) + b_{{{index}}}"
    return text


def _kept(count: int, most: int) -> list[int | None]:
    """The first indices and the last, with None for those left out."""
    return [*range(count)] if count <= most else [*range(min(most - 2, 3)), None, count - 1]


def _row(layer: Layer, row: int | None, columns: Sequence[int | None]) -> list[Fraction | str]:
    if row is None:
        return [r"\ddots" if column is None else r"\vdots" for column in columns]
    places = [row * layer.n_inputs + column for column in columns if column is not None]
    weights = iter(layer.weights.take(np.array(places, int)))
    return [r"\cdots" if column is None else next(weights) for column in columns]


def _matrix(rows: Sequence[Sequence[Fraction | str]], digits: int | None) -> str:
    """The matrix after its relation, which is = unless an entry was rounded."""

    def entry(value: Fraction | str) -> str:
        if isinstance(value, str):
            return value
        return atoms.number(value) if digits is None or is_exact else atoms.decimal(value, digits)

    is_exact = digits is None or all(isinstance(v, str) or atoms.is_short(v) for row in rows for v in row)
    lines = [" & ".join(map(entry, row)) for row in rows]
    # Stacked fractions would touch.
    body = (r" \\[2pt] " if any(r"\frac" in line for line in lines) else r" \\ ").join(lines)
    relation = "=" if is_exact else r"\approx"
    if rows and len(rows[0]) > _PMATRIX_COLUMNS:
        return f"{relation} \\left(\\begin{{array}}{{{'c' * len(rows[0])}}} {body} \\end{{array}}\\right)"
    return f"{relation} \\begin{{pmatrix}} {body} \\end{{pmatrix}}"
