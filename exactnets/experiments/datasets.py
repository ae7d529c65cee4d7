"""The data of Lin, Wang and Zhou's Section V: from files, from OpenML, or scikit-learn's stand-ins.

A table with 11 inputs is wine, and one with 784 is MNIST. Its label is the column `quality` or `label`, or else the
last; in an .npz file, the array `y`.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from exactnets.experiments.plans import Record, Settings
from exactnets.formats.tables import read_table
from exactnets.nets.names import folded
from exactnets.numeric.floats import Array

_FILES = ("winequality-white.csv", "mnist01.npz")
_OPENML_IDS = {"wine": 44971, "mnist": 554}
_INPUTS = {11: "wine", 784: "mnist"}
_LABELS = ("quality", "label")
_IMAGES, _TRAINING_IMAGES = 291, 221
_FEWEST_ROWS = 30


class Split(NamedTuple):
    X: Array
    y: Array
    X_test: Array
    y_test: Array


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    source: str
    X: Array
    y: Array
    images: bool = False

    def split(self, seed: int, repeat: int, *, most_rows: int | None = None) -> Split:
        """The paper's random split, of which the first `most_rows` training rows are used.

        The paper names no scaling. Pixels lie in [0, 1], and other inputs are standardised on the training rows.
        """
        order = np.random.default_rng([seed, repeat]).permutation(len(self.y))
        if self.images:
            order = order[:_IMAGES]
        cut = len(order) * _TRAINING_IMAGES // _IMAGES if self.images else len(order) * 2 // 3
        train, test = order[:cut][:most_rows], order[cut:]
        X = self.X
        if not self.images:
            varies = np.ptp(X[train], axis=0) > 0
            X = (X - X[train].mean(axis=0)) / np.where(varies, X[train].std(axis=0), 1)
        return Split(X[train], self.y[train], X[test], self.y[test])


def load_datasets(settings: Settings) -> dict[str, Dataset]:
    """Those that the settings give; with neither `data` nor `openml`, two that scikit-learn bundles."""
    if not settings.data and not settings.openml:
        return _bundled()
    found: dict[str, Dataset] = {}
    for path in (file for given in settings.data for file in _files(given)):
        dataset = _read(path, settings.csv_options)
        if dataset.name in found:
            raise ValueError(
                f"{found[dataset.name].source} and {path} are both {dataset.name} data; pass one"
            )
        found[dataset.name] = dataset
    if settings.openml:
        found |= {name: _download(name) for name in _OPENML_IDS if name not in found}
    return {name: found[name] for name in _OPENML_IDS if name in found}


def digests(datasets: dict[str, Dataset]) -> Record:
    return {name: hashlib.sha256(d.X.tobytes() + d.y.tobytes()).hexdigest() for name, d in datasets.items()}


def data_notes(datasets: dict[str, Dataset]) -> list[str]:
    notes = [f"{name}: {len(d.y):,} rows from {d.source}." for name, d in datasets.items()]
    if absent := [name for name in _OPENML_IDS if name not in datasets]:
        notes.append(f"The paper's {' and '.join(absent)} data were not used; pass --data PATH or --openml.")
    return notes


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(
            f"{path} does not exist; pass --data a folder with {' and '.join(_FILES)}, or use --openml"
        )
    if not path.is_dir():
        return [path]
    files = [path / name for name in _FILES if (path / name).exists()]
    if not files:
        raise ValueError(
            f"{path} holds neither {' nor '.join(_FILES)}; pass --data each file, or use --openml"
        )
    return files


def _read(path: Path, csv_options: Mapping[str, Any]) -> Dataset:
    if path.suffix.lower() == ".npz":
        table = read_table(path, target="y")
        return _checked(str(path), table.X, table.y)
    table = read_table(path) if path.suffix.lower() == ".npy" else read_table(path, **csv_options)
    label = next((index for index, name in enumerate(table.columns) if folded(name) in _LABELS), -1)
    return _checked(str(path), np.delete(table.X, label, axis=1), table.X[:, label])


def _download(name: str) -> Dataset:
    from sklearn.datasets import fetch_openml

    source = f"OpenML data set {_OPENML_IDS[name]}"
    try:
        # The default parser needs pandas.
        X, y = fetch_openml(data_id=_OPENML_IDS[name], return_X_y=True, as_frame=False, parser="liac-arff")
    except OSError as error:
        raise ValueError(f"{source} could not be fetched ({error}); pass a copy with --data PATH") from None
    return _checked(source, X, y)


def _checked(source: str, inputs: Any, labels: Any) -> Dataset:
    try:
        X, y = np.asarray(inputs, float), np.asarray(labels, float)
    except OverflowError:
        raise ValueError(f"{source} has a number too large for a float; correct it") from None
    name = _INPUTS.get(X.shape[1])
    if name is None:
        raise ValueError(
            f"{source} has {X.shape[1]} input columns; pass the wine data, with 11, or MNIST, with 784, "
            "each with the label last"
        )
    if y.ndim != 1 or not np.isin(y, range(11)).all():
        raise ValueError(
            f"{source}: a label is a score or digit from 0 to 10; put the labels in the last column"
        )
    if name == "mnist" and not (0 in y and 1 in y):
        raise ValueError(f"{source} needs images of both 0 and 1; put the digits in the last column")
    dataset = _zeros_and_ones(name, source, X, y) if name == "mnist" else Dataset(name, source, X, y)
    if len(dataset.y) < _FEWEST_ROWS:
        raise ValueError(
            f"{source} has {len(dataset.y)} usable rows; pass a file with {_FEWEST_ROWS} or more"
        )
    return dataset


def _zeros_and_ones(name: str, source: str, X: Array, digits: Array) -> Dataset:
    kept = digits <= 1
    return Dataset(name, source, X[kept] / (np.abs(X[kept]).max() or 1), 2.0 * digits[kept] - 1, images=True)


def _bundled() -> dict[str, Dataset]:
    try:
        from sklearn.datasets import load_diabetes, load_digits
    except ModuleNotFoundError:
        raise ValueError("pass --data PATH, or for stand-in data pip install scikit-learn") from None
    X, y = load_diabetes(return_X_y=True)
    return {
        # The labels reach 346, and the paper's settings suit labels of the size of wine scores.
        "diabetes": Dataset("diabetes", "scikit-learn, labels divided by 100", X, y / 100),
        "digits": _zeros_and_ones("digits", "scikit-learn", *load_digits(return_X_y=True)),
    }
