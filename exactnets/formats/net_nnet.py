"""The .nnet file of a net: dense layers in decimals, after a header of ranges and means.

The format's function clamps each input to its least and greatest value, subtracts a mean and divides by a range, runs
the layers, and scales the outputs back. VNN-COMP's ONNX copies of ACAS Xu are the layers alone, and its queries are in
their units. We write a header that does nothing, so that both readings agree.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

import numpy as np

from exactnets.core.expr import MAX_VARIABLES
from exactnets.core.numbers import MAX_DIGITS
from exactnets.nets import tensors
from exactnets.nets.arrays import ExactArray, nearest_float
from exactnets.nets.blocks import Affine
from exactnets.nets.net import Net
from exactnets.nets.tracing import Tensor, Trace, constant

MAX_NUMBERS, MAX_LINE = 10_000_000, 2**27
_NEAR = 100
_NAMES = "// exactnets input names: "
_DECIMAL = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]{1,3}+)?+"
_NUMBER = rf"[ \t]*+(?![^,]{{{MAX_DIGITS + 1}}}){_DECIMAL}[ \t]*+"
_UNROUNDED = Context(MAX_PREC)
_ROW = re.compile(rf"{_NUMBER}(?:,{_NUMBER})*+")


class _Header(NamedTuple):
    lows: list[Fraction | None]
    highs: list[Fraction | None]
    means: list[Fraction]
    """One for each input, then one for all the outputs. So too the ranges."""
    ranges: list[Fraction]

    @property
    def rescales(self) -> bool:
        return any(self.means) or set(self.ranges) != {1}


class _Lines:
    """The lines that are neither blank nor comments, each read as numbers."""

    def __init__(self, file: TextIO) -> None:
        self.number, self.names = 0, None
        self._lines = self._read(file)

    def _read(self, file: TextIO) -> Iterator[str]:
        has_commas = False
        while line := file.readline(MAX_LINE):
            self.number, text = self.number + 1, line.strip()
            if len(line) == MAX_LINE:
                raise self.error(f"it is past the limit of {MAX_LINE:,} characters")
            if text.startswith(_NAMES):
                self.names = json.loads(text.removeprefix(_NAMES))
            elif text.strip(",") and not text.startswith("//"):
                if has_commas and not line.endswith(("\n", ",")):
                    raise self.error(
                        "it lacks the comma that ends the line before; the file may be truncated"
                    )
                has_commas = text.endswith(",")
                yield text.rstrip(", \t")

    def error(self, cause: str) -> ValueError:
        return ValueError(f"line {self.number}: {cause}")

    def text(self, what: str) -> str:
        if (text := next(self._lines, None)) is None:
            raise ValueError(f"it ends before {what}; the file is empty or truncated")
        return text

    def words(self, count: int, what: str, infinity: str = "") -> list[str]:
        words = (text := self.text(what)).split(",")
        if not _ROW.fullmatch(text):
            for word in words:
                if not re.fullmatch(f"{_NUMBER}|{infinity}" if infinity else _NUMBER, word, re.IGNORECASE):
                    raise self.error(
                        f"expected {what}, but {word.strip()!r:.40} is not a decimal such as -1.5e-03, of at most "
                        f"{MAX_DIGITS:,} characters. Commas part the numbers, and a comment begins with //"
                    )
        if len(words) != count:
            raise self.error(
                f"expected {what}, which is {count:,} number{'s' * (count > 1)}, but found {len(words):,}"
            )
        return words

    def sizes(self, count: int, what: str) -> list[int]:
        sizes = list(map(_exact, self.words(count, what)))
        if not all(size.denominator == 1 and size > 0 for size in sizes):
            raise self.error(f"{what} must be positive whole numbers")
        return list(map(int, sizes))

    def require_end(self) -> None:
        if next(self._lines, None) is not None:
            raise self.error("more follows the last layer than the sizes at the top allow")


def read(path: Path, *, header: bool = True) -> Net:
    with _open(path) as file:
        lines = _Lines(file)
        sizes = _sizes(lines)
        found = _header(lines, sizes[0]) if header else None
        for _ in range(0 if header else 5):
            lines.text("the end of its header")
        layers = []
        for number, (width, height) in enumerate(pairwise(sizes), 1):
            rows = [_ratios(lines.words(width, f"a row of layer {number}'s weights")) for _ in range(height)]
            bias = [_ratios(lines.words(1, f"a bias of layer {number}")) for _ in range(height)]
            layers.append((_array((height, width), rows), _array((height,), bias)))
        lines.require_end()
    is_bare = found is None or not (
        found.rescales or any(end is not None for end in found.lows + found.highs)
    )
    net = _wrapped(layers, found) if found and not is_bare else Net.from_layers(layers)
    return net.with_input_names(lines.names)


def rescales(path: Path) -> bool:
    """Whether the header gives the file other units than its layers have."""
    with _open(path) as file:
        lines = _Lines(file)
        return _header(lines, _sizes(lines)[0]).rescales


def _open(path: Path) -> TextIO:
    # Only comments may hold more than ASCII.
    return path.open(encoding="utf-8-sig", errors="replace")


def _sizes(lines: _Lines) -> list[int]:
    count, inputs, outputs, _ = lines.sizes(
        4, "the numbers of layers, inputs and outputs, and the largest size"
    )
    sizes = lines.sizes(count + 1, "the sizes of the input and of each layer")
    if (sizes[0], sizes[-1]) != (inputs, outputs):
        raise lines.error(
            f"the sizes must run from the {inputs} inputs to the {outputs} outputs of the line before"
        )
    _limit(sizes)
    return sizes


def _limit(sizes: list[int]) -> None:
    if sizes[0] > MAX_VARIABLES or sum((a + 1) * b for a, b in pairwise(sizes)) > MAX_NUMBERS:
        raise ValueError(
            f"its dense layers are past the limit of {MAX_VARIABLES:,} inputs and {MAX_NUMBERS:,} numbers for a .nnet "
            "file; use .onnx or .json"
        )


def _header(lines: _Lines, count: int) -> _Header:
    def ends(what: str, sign: str) -> list[Fraction | None]:
        words = lines.words(count, f"the {what} value of each input", rf"\s*{sign}inf(?:inity)?\s*")
        return [None if "inf" in word.lower() else _exact(word) for word in words]

    lines.words(1, "the unused flag")
    lows, highs = ends("least", "-"), ends("greatest", r"\+?")
    if any(
        low is not None and high is not None and low > high for low, high in zip(lows, highs, strict=True)
    ):
        raise lines.error("an input's greatest value is below its least")
    means, ranges = (
        list(map(_exact, lines.words(count + 1, f"the {what} of each input and one for the outputs")))
        for what in ("mean", "range")
    )
    if not all(ranges):
        raise lines.error(
            "a range is 0; for the layers alone, load it with header=False (--nnet-header ignore)"
        )
    return _Header(lows, highs, means, ranges)


def _exact(word: str) -> Fraction:
    return Fraction(Decimal(word))


def _ratios(words: list[str]) -> list[tuple[int, int]]:
    return list(map(Decimal.as_integer_ratio, map(Decimal, words)))


def _array(shape: tuple[int, ...], rows: list[list[tuple[int, int]]]) -> ExactArray:
    """Short decimals are floats over a power of five, and then no Fraction is made."""
    ratios = list(chain.from_iterable(rows))
    common = math.lcm(*{below for _, below in ratios})
    twos = (common & -common).bit_length() - 1
    if common >> twos < 2**53 and twos < 1000:
        wholes = [above * (common // below) for above, below in ratios]
        if max(map(abs, wholes)) < 2**1000 and (floats := list(map(float, wholes))) == wholes:
            return ExactArray(shape, np.ldexp(floats, -twos), None, common >> twos)
    return ExactArray(shape, [Fraction(*ratio) for ratio in ratios])


def _vector(values: Sequence[Any]) -> Tensor:
    return constant(ExactArray([len(values)], values), [len(values)])


def _clamped(x: Tensor, header: _Header) -> Tensor:
    sides = zip(header.lows, header.highs, header.means, header.ranges, strict=False)
    if all(
        end is not None and abs(end - mean) <= _NEAR * abs(span)
        for *ends, mean, span in sides
        for end in ends
    ):
        return tensors.clip(x, _vector(header.lows), _vector(header.highs))
    # Converters give the ends of float32 for no bound. Corrections to x take more units, but cost floats no accuracy.
    total = x
    for ends, sign in ((header.lows, -1), (header.highs, 1)):
        if any(signs := [0 if end is None else sign for end in ends]):
            beyond = tensors.multiply(
                tensors.subtract(x, _vector([end or 0 for end in ends])), _vector(signs)
            )
            total = tensors.subtract(total, tensors.multiply(tensors.relu(beyond), constant(sign)))
    return total


def _wrapped(layers: list[tuple[ExactArray, ExactArray]], header: _Header) -> Net:
    trace, (*means, mean), (*ranges, span) = Trace([[len(header.lows)]]), header.means, header.ranges
    x = tensors.divide(tensors.subtract(_clamped(trace.inputs[0], header), _vector(means)), _vector(ranges))
    for index, (weights, bias) in enumerate(layers):
        source = (tensors.relu(x) if index else x).rows().settle()
        x = trace.apply(Affine(((source, weights),), bias), bias.shape)
    return trace.net(tensors.add(tensors.multiply(x, _vector([span])), _vector([mean])))


def write(net: Net, file: BinaryIO, *, on: Any = None, data: Any = None) -> bool:
    _limit(sizes := [net.n_inputs, *net.widths, net.n_outputs])
    if not all(sizes):
        raise ValueError("a .nnet file cannot hold a layer of no units; use .onnx or .json")
    names = [_NAMES + json.dumps(net.input_names)] if net.input_names else []
    comments = ["// Written by exactnets. The header neither clamps nor rescales.", *names]
    rows: list[list[Any]] = [[len(sizes) - 1, sizes[0], sizes[-1], max(sizes)], sizes, [0]]
    rows += [["-inf"] * sizes[0], ["inf"] * sizes[0], [0] * (sizes[0] + 1), [1] * (sizes[0] + 1)]
    file.write(
        "".join(
            [*(f"{line}\n" for line in comments), *(",".join(map(str, row)) + ",\n" for row in rows)]
        ).encode()
    )
    is_exact = net.is_rational
    for layer in net.rounded().layers:
        for array in (layer.weights, layer.offsets):
            words, fits = _decimals(array)
            is_exact &= fits
            file.writelines(
                (",".join(row) + ",\n").encode() for row in words.reshape(len(array), -1).tolist()
            )
    if not is_exact:
        # Reading needs no Numba, which these bring in.
        from exactnets.numeric.export import export, warn_of_rounding

        export(net, on=on, data=data)
        warn_of_rounding("float64")
    return is_exact


def _decimals(array: ExactArray) -> tuple[Any, bool]:
    """Each entry with all its digits, or as its nearest double if they never end; and whether they all do end."""
    if array.is_floats:
        words, fits = list(map(str, map(Decimal, array.values.tolist()))), True
    else:
        distinct, where = array.distinct
        exact = list(map(_decimal, distinct))
        listed = [
            word or repr(nearest_float(*q.as_integer_ratio()))
            for word, q in zip(exact, distinct, strict=True)
        ]
        words, fits = [listed[place] for place in where.tolist()], all(exact)
    dense = np.full(array.size, "0", object)
    dense[array.places] = words
    return dense, fits


def _decimal(value: Fraction) -> str:
    """Empty if the reader would not get this very number from a decimal."""
    places = value.denominator.bit_length()
    if max(places, value.numerator.bit_length()) > 4 * MAX_DIGITS:
        return ""
    whole, rest = divmod(value.numerator * 10**places, value.denominator)
    word = "" if rest else str(Decimal(whole).scaleb(-places, _UNROUNDED).normalize(_UNROUNDED))
    return word if _ROW.fullmatch(word) else ""
