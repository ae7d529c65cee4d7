"""Exact arrays. Floats stay floats, so that no Python object is made for a weight."""

from __future__ import annotations

import hashlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactnets.checker import tensors, write_ratio
from exactnets.core import numbers
from exactnets.nets.limbs import exact_product

Array = NDArray[Any]
Row = tuple[tuple[int, ...], tuple[Fraction, ...]]
"""The columns of a row's non-zero entries, in increasing order, and those entries."""

_WHOLE_FLOATS = 2**53
_MOST_INLINE = 64
_FEW_PRODUCTS, _SHORT_BITS = 2**15, 2**12


class Axis(NamedTuple):
    """A column of a matrix."""

    values: Array
    """Its distinct entries times the matrix's denominator, in increasing order: doubles or Fractions."""
    ranks: Array
    """The place of each entry among them."""


class ExactArray:
    """Rationals: `values / denominator`, at the row-major `positions` or, without those, at every place.

    The values are floats wherever an odd denominator below 2^53 allows, and Fractions otherwise. The form depends on
    the entries alone, so equal arrays have equal fields and equal digests.

    >>> tenths = ExactArray.of([["0.1", 0, 0, 0], [0, 0, 0, "0.3"]], 2, "W")
    >>> tenths.values.tolist(), tenths.denominator, tenths.positions.tolist(), tenths[1][3]
    ([0.5, 1.5], 5, [0, 7], Fraction(3, 10))
    """

    def __init__(
        self, shape: Sequence[int], values: Any, positions: Any = None, denominator: int = 1
    ) -> None:
        """`values` are finite floats, or Python's rationals; `positions` increase."""
        self.shape = tuple(map(int, shape))
        listed = (values if isinstance(values, np.ndarray) else np.array(values, object)).ravel()
        self.n_nonzero = int(np.count_nonzero(listed))
        self.positions: Array | None = None if positions is None else np.asarray(positions, np.int64)
        is_sparse = 3 * self.n_nonzero <= self.size
        if is_sparse and (self.positions is None or self.n_nonzero < len(listed)):
            kept = np.flatnonzero(listed)
            listed, self.positions = listed[kept], kept if self.positions is None else self.positions[kept]
        elif not is_sparse and self.positions is not None:
            listed, self.positions = self.spread(listed).ravel(), None
        self.values, self.denominator = _simplest(listed, denominator)

    @classmethod
    def of(cls, data: Any, ndim: int, name: str) -> ExactArray:
        """A user's vector or matrix, dense or SciPy sparse. A float is its binary value, and text its decimal one."""
        if isinstance(data, ExactArray):
            return data
        if hasattr(data, "tocsr"):
            sparse = data.tocsr(copy=True)
            sparse.sum_duplicates()
            rows = np.repeat(np.arange(sparse.shape[0]), np.diff(sparse.indptr))
            entries = cls.of(sparse.data, 1, f"{name}.data")
            positions = (rows * sparse.shape[1] + sparse.indices)[entries.places]
            return cls(sparse.shape, entries.values, positions, entries.denominator)
        data = unframed(data)
        if type(data) is np.ndarray and data.ndim == ndim and _fits_floats(data):
            return cls(data.shape, data if data.dtype.kind == "f" else data.astype(float))
        if ndim == 1:
            entries = numbers.vector(data, name)  # type: ignore[assignment]
            return cls([len(entries)], entries)
        table = numbers.matrix(data, name)
        return cls([len(table), len(table[0]) if table else getattr(data, "shape", (0,))[-1]], table)

    @classmethod
    def from_rows(cls, width: int, rows: Iterable[Mapping[int, Fraction]]) -> ExactArray:
        listed = [sorted(row.items()) for row in rows]
        positions = [index * width + column for index, row in enumerate(listed) for column, _ in row]
        return cls((len(listed), width), [value for row in listed for _, value in row], positions)

    @classmethod
    def zeros(cls, *shape: int) -> ExactArray:
        return cls(shape, np.zeros(0), [])

    @classmethod
    def identity(cls, size: int) -> ExactArray:
        return cls([size], np.ones(size)).diagonal()

    @classmethod
    def assembled(cls, shape: Sequence[int], parts: Iterable[tuple[ExactArray, int, int]]) -> ExactArray:
        """The sum of (array, top, left), each with its first entry at that row and column. A vector is one row."""
        listed = [(part, top, left) for part, top, left in parts if part.n_nonzero]
        if not listed:
            return cls.zeros(*shape)
        if len(listed) == 1 and listed[0][0].shape == tuple(shape):
            return listed[0][0]
        positions = np.concatenate(
            [
                (part.coordinates[0] + top) * shape[-1] + part.coordinates[1] + left
                for part, top, left in listed
            ]
        )
        return cls._placed(shape, [part for part, _, _ in listed], positions)

    @classmethod
    def _placed(cls, shape: Sequence[int], parts: Sequence[ExactArray], positions: Array) -> ExactArray:
        """The parts' values, one after another, at these positions. Those that meet are added."""
        is_uniform = len({(part.values.dtype == object, part.denominator) for part in parts}) == 1
        values = np.concatenate([part.values if is_uniform else part.fractions for part in parts])
        kept = np.flatnonzero((positions >= 0) & (values != 0))
        kept = kept[np.argsort(positions[kept], kind="stable")]
        values, positions = values[kept], positions[kept]
        firsts = np.flatnonzero(np.diff(positions, prepend=-1))
        if len(firsts) < len(positions):
            values = np.add.reduceat(np.concatenate([part.fractions for part in parts])[kept], firsts)
            return cls(shape, values, positions[firsts])
        return cls(shape, values, positions, parts[0].denominator if is_uniform else 1)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def places(self) -> Array:
        """The position of each of `values`."""
        return np.arange(self.size) if self.positions is None else self.positions

    @property
    def coordinates(self) -> tuple[Array, Array]:
        """The row and the column of each of `values`."""
        return np.divmod(self.places, self.shape[-1] or 1)

    @property
    def fractions(self) -> Array:
        """`values / denominator` as Fractions."""
        if self.values.dtype == object:
            return self.values
        distinct, where = np.unique(self.values, return_inverse=True)
        return np.array(_as_fractions(distinct, self.denominator), object)[where]

    @cached_property
    def distinct(self) -> tuple[list[Fraction], Array]:
        """The different entries among `fractions`, 0 first and the rest in no order, and the place of each there."""
        places = {(0, 1): 0}
        where = [places.setdefault(value.as_integer_ratio(), len(places)) for value in self.values.tolist()]
        return [Fraction(p, q * self.denominator) for p, q in places], np.array(where, np.int64)

    @property
    def floats(self) -> Array:
        """The doubles nearest to `values / denominator`; infinite beyond their range."""
        if self.values.dtype == object:
            return np.array(
                [nearest_float(*value.as_integer_ratio()) for value in self.values.tolist()], float
            )
        return np.asarray(self.values.astype(float) / self.denominator)

    @property
    def largest(self) -> Fraction:
        """The largest absolute value of an entry, or 0."""
        top = abs(self.values).max(initial=0)
        return Fraction(top if self.values.dtype == object else float(top)) / self.denominator

    def spread(self, values: Array) -> Array:
        """The dense array with these in the places of `values`."""
        if self.positions is None:
            return values.reshape(self.shape)
        dense = np.full(self.size, Fraction(0) if values.dtype == object else 0, values.dtype)
        dense[self.positions] = values
        return dense.reshape(self.shape)

    def compressed(self, values: Array) -> Any:
        """The SciPy CSR matrix with these in the places of `values`."""
        from scipy.sparse import csr_array

        return csr_array((values, self.coordinates[1], self._starts), self.shape)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        columns, values = self.coordinates[1], self.fractions
        kept = self.values != 0
        starts = np.r_[0, np.cumsum(kept)][self._starts].tolist()
        columns_kept, values_kept = columns[kept].tolist(), values[kept].tolist()
        return tuple((tuple(columns_kept[a:b]), tuple(values_kept[a:b])) for a, b in pairwise(starts))

    @cached_property
    def _starts(self) -> Array:
        """Where each row of a matrix begins among `values`."""
        firsts = np.arange(self.shape[0] + 1) * self.shape[1]
        return firsts if self.positions is None else np.searchsorted(self.positions, firsts)

    @cached_property
    def axes(self) -> list[Axis]:
        return [_axis(column) for column in self.spread(self.values).T]

    def take(self, positions: Array) -> ExactArray:
        """The entries at an array of row-major positions, in its shape."""
        if self.positions is None:
            return ExactArray(positions.shape, self.values[positions], None, self.denominator)
        wanted = positions.ravel()
        at = np.searchsorted(self.positions, wanted)
        (found,) = np.nonzero(at < len(self.positions))
        found = found[self.positions[at[found]] == wanted[found]]
        return ExactArray(positions.shape, self.values[at[found]], found, self.denominator)

    def take_rows(self, rows: Array) -> ExactArray:
        """The matrix of these rows."""
        shape = len(rows), self.shape[1]
        if self.positions is None:
            return ExactArray(shape, self.values.reshape(self.shape)[rows], None, self.denominator)
        counts = np.diff(self._starts)[rows]
        at = np.repeat(self._starts[rows] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        positions = np.repeat(np.arange(len(rows)), counts) * shape[1] + self.positions[at] % shape[1]
        return ExactArray(shape, self.values[at], positions, self.denominator)

    def scattered(self, shape: Sequence[int], positions: Array) -> ExactArray:
        """Each of `values` moved to its new position, or dropped if that is negative. Those that meet are added."""
        return self._placed(shape, [self], positions)

    def reshaped(self, *shape: int) -> ExactArray:
        return ExactArray(shape, self.values, self.positions, self.denominator)

    def transposed(self) -> ExactArray:
        if self.positions is None:
            return ExactArray(self.shape[::-1], self.values.reshape(self.shape).T, None, self.denominator)
        rows, columns = self.coordinates
        order = np.argsort(positions := columns * self.shape[0] + rows)
        return ExactArray(self.shape[::-1], self.values[order], positions[order], self.denominator)

    def diagonal(self) -> ExactArray:
        """The square matrix with this vector on its diagonal."""
        return ExactArray((self.size,) * 2, self.values, self.places * (self.size + 1), self.denominator)

    @cached_property
    def integers(self) -> tuple[Array, int]:
        """`values / denominator` as Python integers, and their common denominator."""
        ratios = [value.as_integer_ratio() for value in self.values.tolist()]
        common = math.lcm(*{q for _, q in ratios})
        return np.array([p * (common // q) for p, q in ratios], object), common * self.denominator

    def times(self, integers: Array, sliding: Callable[[Array], Any] | None = None) -> tuple[Array, int]:
        """This matrix times one of Python integers, exactly: more such integers, and their common denominator.

        For a kernel, `sliding` makes the convolution that has other numbers in the places of `values`.
        """
        if not sliding and self.is_identity:
            return integers, 1
        is_large = self.n_nonzero and (sliding or len(self.values) * integers.shape[1] > _FEW_PRODUCTS)
        if self.values.dtype != object and is_large:
            bits = int(abs(integers).max()).bit_length()
            if bits <= _SHORT_BITS:
                layout = sliding or (self.spread if self.positions is None else self.compressed)
                image, scale = exact_product(self.values, layout, self.shape[1], integers, bits)
                return image, scale * self.denominator
        weights, scale = self.integers
        if sliding:
            return sliding(weights) @ integers // 1, scale
        if self.positions is None:
            return weights.reshape(self.shape).dot(integers), scale
        image = np.zeros((self.shape[0], integers.shape[1]), object)
        rows, columns = self.coordinates
        np.add.at(image, rows, weights[:, None] * integers[columns])
        return image, scale

    def __matmul__(self, other: ExactArray) -> ExactArray:
        """This matrix times a matrix or a vector."""
        shape = (self.shape[0], *other.shape[1:])
        if not self.n_nonzero or not other.n_nonzero:
            return ExactArray.zeros(*shape)
        if len(shape) == 2:
            if self.is_identity or other.is_identity:
                return other if self.is_identity else self
            if self.positions is None and other.positions is not None:
                rows, columns = other.coordinates
                if len(np.unique(columns)) == len(columns) == shape[1]:
                    # Each column is one of ours, scaled, as after a normalisation of the inputs.
                    order, starts = np.argsort(columns), np.arange(shape[0])[:, None] * self.shape[1]
                    factors = np.broadcast_to(other.values[order], shape)
                    return self.take(starts + rows[order]) * ExactArray(
                        shape, factors, None, other.denominator
                    )
            n_products = np.diff(other._starts)[self.coordinates[1]].sum()
            if n_products <= 4 * (len(self.values) + len(other.values)) or 16 * other.n_nonzero < other.size:
                return ExactArray.from_rows(shape[1], (_mixed(row, other.rows) for row in self.rows))
        integers, below = other.integers
        if other.positions is not None:
            integers = np.zeros(other.size, object)
            integers[other.positions] = other.integers[0]
        image, scale = self.times(integers.reshape(other.shape[0], -1))
        return ExactArray(shape, [Fraction(value, scale * below) for value in image.ravel().tolist()])

    @cached_property
    def is_identity(self) -> bool:
        return self.shape == (self.n_nonzero,) * 2 and self == ExactArray.identity(self.n_nonzero)

    def __add__(self, other: ExactArray) -> ExactArray:
        if not self.n_nonzero or not other.n_nonzero:
            return self if self.n_nonzero else other
        positions, a, b = self._aligned(other)
        if object not in (a.dtype, b.dtype) and self.denominator == other.denominator:
            with np.errstate(all="ignore"):
                # The larger term's subtraction from the sum is exact, and shows any rounding.
                if ((total := a.astype(float) + b) - a == b).all() and (total - b == a).all():
                    return ExactArray(self.shape, total, positions, self.denominator)
        return self.joined(other, operator.add)

    def __mul__(self, other: ExactArray) -> ExactArray:
        """Entry by entry."""
        positions, a, b = self._aligned(other)
        if object not in (a.dtype, b.dtype) and (
            max(a.itemsize, b.itemsize) < 8
            or any(np.isin(np.frexp(v)[0], (0, 0.5, -0.5)).all() for v in (a, b))
        ):
            with np.errstate(all="ignore"):
                product = a.astype(float) * b
            is_normal = np.isfinite(product) & (abs(product) > np.finfo(float).tiny)
            if (is_normal | (a == 0) | (b == 0)).all():
                return ExactArray(self.shape, product, positions, self.denominator * other.denominator)
        return self.joined(other, operator.mul)

    def joined(self, other: ExactArray, function: Callable[[Fraction, Fraction], Fraction]) -> ExactArray:
        """A function of two entries that is 0 at (0, 0). It is called once for each distinct pair of floats."""
        positions, a, b = self._aligned(other)
        where = np.arange(len(a))
        if object not in (a.dtype, b.dtype):
            pairs, where = np.unique(a.astype(float) + 1j * b.astype(float), return_inverse=True)
            a, b = pairs.real, pairs.imag
        sides = _as_fractions(a, self.denominator), _as_fractions(b, other.denominator)
        values, denominator = _simplest(np.array(list(map(function, *sides)), object), 1)
        return ExactArray(self.shape, values[where], positions, denominator)

    def _aligned(self, other: ExactArray) -> tuple[Array | None, Array, Array]:
        """The positions that either holds, and the `values` of each at them."""
        if self.positions is None or other.positions is None:
            return None, self.spread(self.values).ravel(), other.spread(other.values).ravel()
        positions = np.union1d(self.positions, other.positions)
        a, b = (np.zeros(len(positions), part.values.dtype) for part in (self, other))
        a[np.searchsorted(positions, self.positions)] = self.values
        b[np.searchsorted(positions, other.positions)] = other.values
        return positions, a, b

    def __neg__(self) -> ExactArray:
        return ExactArray(self.shape, -self.values, self.positions, self.denominator)

    def __abs__(self) -> ExactArray:
        return ExactArray(self.shape, abs(self.values), self.positions, self.denominator)

    @property
    def is_floats(self) -> bool:
        """Whether doubles hold every entry."""
        return self.values.dtype != object and self.denominator == 1

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        """A vector's Fractions, or a matrix's rows as tuples of them."""
        entries = self.spread(self.fractions).tolist()
        return iter(entries) if len(self.shape) == 1 else map(tuple, entries)

    def __getitem__(self, index: int) -> Any:
        width, index = math.prod(self.shape[1:]), range(len(self))[index]
        row = tuple(self.take(np.arange(index * width, (index + 1) * width)))
        return row[0] if len(self.shape) == 1 else row

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, ExactArray)
            and (self.shape, self.n_nonzero, self.denominator)
            == (other.shape, other.n_nonzero, other.denominator)
            and self.values.dtype == other.values.dtype
            and np.array_equal(self.values, other.values)
            and (self.positions is None or np.array_equal(self.positions, other.places))
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.n_nonzero, self.denominator))

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is quicker to rebuild than to send to another process.
        return {
            name: vars(self)[name] for name in ("shape", "values", "positions", "denominator", "n_nonzero")
        }

    def __repr__(self) -> str:
        return f"ExactArray(shape={self.shape}, nonzero={self.n_nonzero})"

    def encoded(self, store: dict[str, bytes]) -> dict[str, Any]:
        """The array as certificates and files hold it. Its binary parts go into `store`, under their digests."""
        data, contents = self._encoding
        store |= contents
        return data

    @cached_property
    def _encoding(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        store: dict[str, bytes] = {}

        def stored(values: Array, kind: str) -> str:
            content = values.astype(f"<{kind}", copy=False).tobytes()
            store[name := hashlib.sha256(content).hexdigest()] = content
            return f"{kind}:{name}"

        data: dict[str, Any] = {"shape": list(self.shape)}
        is_inline = self.values.dtype == object or len(self.values) <= _MOST_INLINE
        if is_inline:
            data["values"] = list(map(write_ratio, self.fractions.tolist()))
        else:
            data["values"] = stored(self.values, f"f{self.values.itemsize}")
            data |= {"denominator": str(self.denominator)} if self.denominator > 1 else {}
        if self.positions is not None:
            wide = "u4" if self.size <= 2**32 else "u8"
            data["positions"] = self.positions.tolist() if is_inline else stored(self.positions, wide)
        return data, store

    @classmethod
    def decoded(cls, array: tensors.Array) -> ExactArray:
        values, positions = array.in_numpy()
        return cls(array.shape, values, positions, array.denominator)


def nearest_float(top: int, bottom: int) -> float:
    try:
        return top / bottom
    except OverflowError:
        return math.inf if top > 0 else -math.inf


def _axis(column: Array) -> Axis:
    if column.dtype != object:
        return Axis(*np.unique(column.astype(float), return_inverse=True))
    # Fractions are slow to compare. Rounding keeps their order, so floats sort them unless two round alike.
    rounded = np.array([nearest_float(*value.as_integer_ratio()) for value in column.tolist()])
    _, first, ranks = np.unique(rounded, return_index=True, return_inverse=True)
    if column[first[ranks]].tolist() == column.tolist():
        return Axis(column[first], ranks)
    return Axis(*np.unique(column, return_inverse=True))


def _as_fractions(values: Array, denominator: int) -> list[Fraction]:
    return [Fraction(p, q * denominator) for p, q in (value.as_integer_ratio() for value in values.tolist())]


def unframed(data: Any) -> Any:
    """A data frame as an array. Its own `to_numpy` would round its integer columns to match the float ones."""
    is_mixed = hasattr(data, "columns") and len(set(map(str, getattr(data, "dtypes", ())))) > 1
    if is_mixed and hasattr(data, "items") and all(_fits_floats(c.to_numpy()) for _, c in data.items()):
        return data.to_numpy(float)
    if hasattr(data, "to_numpy"):
        return data.astype(object).to_numpy() if is_mixed and hasattr(data, "astype") else data.to_numpy()
    return data


def _fits_floats(data: Array) -> bool:
    if data.dtype.kind in "iu":
        return int(data.min(initial=0)) >= -_WHOLE_FLOATS and int(data.max(initial=0)) <= _WHOLE_FLOATS
    return data.dtype.kind == "b" or (data.dtype.char in "efd" and bool(np.isfinite(data).all()))


def _simplest(values: Array, denominator: int) -> tuple[Array, int]:
    """The narrowest floats over the least odd denominator, or else Fractions."""
    if values.dtype != object:
        if denominator == 1:
            return _narrowest(values), 1
        wholes = np.ldexp(np.frexp(values.astype(float))[0], 53).astype(np.int64)
        is_lowest = denominator % 2 and math.gcd(denominator, int(np.gcd.reduce(wholes))) == 1
        if is_lowest and denominator < _WHOLE_FLOATS:
            return _narrowest(values), denominator
    entries = values.tolist()
    if denominator > 1 or not all(type(entry) is Fraction for entry in entries):
        entries = [Fraction(entry) / denominator for entry in entries]
    odd = 1
    for below in {entry.denominator for entry in entries}:
        if (odd := math.lcm(odd, below // (below & -below))) >= _WHOLE_FLOATS:
            return np.array(entries, object), 1
    floats = []
    for entry in entries:
        top, below = entry.as_integer_ratio()
        floats.append(near := nearest_float(top * odd, below))
        p, q = near.as_integer_ratio() if math.isfinite(near) else (0, 1)
        if p * below != top * odd * q:
            return np.array(entries, object), 1
    return _narrowest(np.array(floats, float)), odd


def _narrowest(values: Array) -> Array:
    """A copy, without negative zeros."""
    with np.errstate(all="ignore"):
        for kind in (np.float16, np.float32):
            # The first entries nearly always decide.
            if (values[:16].astype(kind) == values[:16]).all() and (
                (narrow := values.astype(kind)) == values
            ).all():
                break
        else:
            narrow = values.astype(float)
    narrow[values == 0] = 0
    return narrow


def _mixed(row: Row, rows: Sequence[Row]) -> dict[int, Fraction]:
    total: dict[int, Fraction] = {}
    for index, factor in zip(*row, strict=True):
        for column, weight in zip(*rows[index], strict=True):
            total[column] = total[column] + factor * weight if column in total else factor * weight
    return total
