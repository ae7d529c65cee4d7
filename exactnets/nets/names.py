"""The names of a net's inputs, and how the columns of a table are matched to them."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

Names = tuple[str, ...]
_NAMES_SHOWN = 15
_BY_POSITION = "to go by position, pass a plain array (--by-position)"


class TableNotice(UserWarning):
    """A table was read, but in a way that its owner should know of."""


def checked(names: Any, n_inputs: int) -> Names:
    """Names as a user or a file gave them, once they are known to be one for each input."""
    if isinstance(names, str | bytes | Set | Mapping) or not isinstance(names, Iterable):
        raise TypeError(f"the input names must be a list of strings, got {names!r:.60}")
    listed = list(names)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"an input's name must be a string, got {name!r:.40}")
    if len(listed) != n_inputs:
        raise ValueError(f"the net takes {n_inputs} inputs, but got {len(listed)} names")
    for name, count in Counter(listed).items():
        if count > 1:
            raise ValueError(f"{count} inputs are called {name!r:.40}; give each a name of its own")
    return tuple(map(str, listed))


def in_order_of(names: Names | None, X: Any, *, strict: bool = False, as_read: bool = False) -> Any:
    """The rows of X with one column for each of a net's `input_names`, as `positions` picks them.

    X is a `Table`, a DataFrame, an array with fields or a list of named points. Anything else, and any X if there
    are no names, goes by position. `as_read` takes a table's `cells`, which spares making its `Fraction`s.
    """
    if is_table(X):
        found = positions(names, X.columns, strict=strict) if X.has_header else None
        rows = X.cells if as_read else X.X
        return rows if found is None else rows[:, found]
    if isinstance(X, list | tuple):
        is_named = names and any(map(_may_have_names, set(map(type, X))))
        return [point_in_order_of(names, point) for point in X] if is_named else X
    fields = getattr(getattr(X, "dtype", None), "names", None)
    given = list(fields or getattr(X, "column_names" if hasattr(X, "num_rows") else "columns", ()))
    if (found := positions(names, given, strict=strict)) is None:
        return X
    if hasattr(X, "iloc"):
        return X.iloc[:, found]
    picked = [given[index] for index in found]
    return X[picked].tolist() if fields else X.select(picked)


def _may_have_names(kind: type) -> bool:
    return issubclass(kind, Mapping) or hasattr(kind, "iloc") or hasattr(kind, "_fields")


def is_table(X: Any) -> bool:
    """Whether it is a `Table`, whose package comes later than this one."""
    return hasattr(type(X), "has_header")


def point_in_order_of(names: Names | None, point: Any) -> Any:
    """The same for one point: a dict, a Series or a named tuple."""
    if isinstance(point, Mapping):
        if names is None:
            raise ValueError(
                "the net's inputs have no names; pass a list, or name them with net.with_input_names"
            )
        values = list(point.values())
        return [values[index] for index in _matched(names, list(map(str, point)))]
    if hasattr(point, "iloc") and point.ndim == 1:
        given = list(point.index)
    else:
        given = list(getattr(point, "_fields", ()))
        # A named tuple replaces what is no identifier by _1, _2 and so on.
        if any(re.fullmatch("_[0-9]+", name) for name in given):
            return point
    if (found := positions(names, given)) is None:
        return point
    values = list(point)
    return [values[index] for index in found]


def positions(names: Names | None, columns: Sequence[Any], *, strict: bool = False) -> list[int] | None:
    """The index of the column for each name, or None if the columns go by position.

    Other columns are left out; a missing or repeated one is an error. A name may differ from its column in
    case and in the gaps between words, with a warning. Columns go by position if they are only numbered, or,
    with a warning and unless `strict`, if they are as many as the names and share none with them.

    >>> positions(("x", "y"), ["id", "y", "x"]), positions(("x", "y"), [0, 1])
    ([2, 1], None)
    """
    given = list(map(str, columns))
    if names is None or not any(given):
        return None
    if not set(names) <= set(given):
        are_foreign = set(map(folded, names)).isdisjoint(map(folded, given))
        if given == list(map(str, range(len(given)))) or (are_foreign and all(map(str.isdigit, given))):
            return None
        if are_foreign and len(given) == len(names) and not strict:
            _warn(
                f"the columns {excerpt(given)} were taken in that order for the net's inputs "
                f"{excerpt(names)}, since they have no name in common"
            )
            return None
    return _matched(names, given)


def _matched(names: Names, given: list[str]) -> list[int]:
    # A column that is one input's to the letter is no other's.
    exact, near = _grouped(given, str, ()), _grouped(given, folded, set(names))
    found = [exact.get(name) or near.get(folded(name), []) for name in names]
    claims = Counter(index for indices in found for index in indices)
    for name, indices in zip(names, found, strict=True):
        if len(indices) > 1:
            alike = excerpt([given[index] for index in indices])
            raise ValueError(
                f"the net was fitted on the columns {excerpt(names)}, and each of {alike} could be its "
                f"{name!r:.40}; rename or drop all but one"
            )
    missing = [name for name, at in zip(names, found, strict=True) if not at or claims[at[0]] > 1]
    if missing:
        raise ValueError(
            f"the net was fitted on the columns {excerpt(names)}, but there is no {excerpt(missing)} among "
            f"{excerpt(given)}; give it those columns, in any order, or, {_BY_POSITION}"
        )
    if loose := [(given[at], name) for name, (at,) in zip(names, found, strict=True) if given[at] != name]:
        columns, inputs = zip(*loose, strict=True)
        _warn(f"{excerpt(columns)} stood for the net's {excerpt(inputs)}, though spelt differently")
    return [index for (index,) in found]


def _grouped(given: list[str], key: Callable[[str], str], taken: Any) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(given):
        if name not in taken:
            groups.setdefault(key(name), []).append(index)
    return groups


def _warn(message: str) -> None:
    warnings.warn(message, TableNotice, stacklevel=3)


def folded(name: str) -> str:
    """A name without its case, and with one spelling for accents and for the gaps between words."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip("# ")


def excerpt(names: Sequence[str]) -> str:
    shown = [f"{name!r:.40}" for name in names]
    return ", ".join(shown if len(shown) <= _NAMES_SHOWN else [*shown[: _NAMES_SHOWN - 2], "...", shown[-1]])
