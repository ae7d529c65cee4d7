"""Trials gathered into groups, and their means and slopes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exactnets.experiments.plans import Record


def grouped(records: Iterable[Record], key: str) -> dict[Any, list[Record]]:
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(record[key], []).append(record)
    return groups


def mean(records: Iterable[Record], key: str) -> float:
    """NaN if a value is null, as JSON has it for a run that diverged."""
    return float(np.array([record[key] for record in records], float).mean())


def deviation(records: Iterable[Record], key: str) -> float:
    values = np.array([record[key] for record in records], float)
    return float(values.std(ddof=1)) if len(values) > 1 else float("nan")


def slope(sizes: Sequence[float], values: Sequence[float]) -> float:
    """Of log value against log size, by least squares."""
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0])
