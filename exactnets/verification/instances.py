"""A benchmark's list of instances: rows of a net, a query and perhaps a time limit."""

import ast
import csv
import math
import re
from pathlib import Path
from typing import NamedTuple

from exactnets.formats.vnnlib.syntax import read_source


class Instance(NamedTuple):
    network: str
    query: str
    timeout: float | None
    folder: Path

    def locate(self, name: str) -> Path:
        return located(self.folder / name)

    @property
    def networks(self) -> dict[str, Path] | Path:
        named = listed_networks(self.network, self.folder)
        return named or self.locate(self.network)


def located(path: Path) -> Path:
    """Benchmarks list their files unpacked, and ship them packed."""
    packed = Path(f"{path}.gz")
    return packed if packed.exists() and not path.exists() else path


def listed_networks(text: str, folder: Path) -> dict[str, Path] | None:
    """VNN-COMP gives several networks as [('f', 'a.onnx'), ('g', 'b.onnx')]. None for any other text."""
    if not re.match(r"\s*\[\s*[(\[]", text):
        return None
    try:
        pairs = ast.literal_eval(text.strip())
        named = {name: located(folder / path) for name, path in pairs}
        if len(named) == len(pairs):
            return named
    except (SyntaxError, ValueError, TypeError, RecursionError):
        pass
    raise ValueError(
        f"{text!r:.80} is no list of networks, each with a name of its own, as in [('f', 'a.onnx')]"
    )


def read_instances(path: Path) -> list[Instance]:
    """Without a header the columns are net, query, timeout. A header names them onnx, vnnlib, timeout."""
    reader = csv.reader(read_source(path).text.split("\n"), skipinitialspace=True)
    columns, instances = ["onnx", "vnnlib", "timeout"], []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if {"onnx", "vnnlib"} <= set(map(str.lower, cells)):
                columns = list(map(str.lower, cells))
            elif any(cells):
                instances.append(_instance(dict(zip(columns, cells, strict=False)), path.parent))
    except (csv.Error, ValueError) as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    if not instances:
        raise ValueError(f"{path} is empty: it lists no instance; each row is NET,QUERY or NET,QUERY,TIMEOUT")
    return instances


def _instance(cells: dict[str, str], folder: Path) -> Instance:
    if not cells.get("onnx") or not cells.get("vnnlib"):
        raise ValueError("expected NET,QUERY or NET,QUERY,TIMEOUT, with commas between them")
    try:
        timeout = float(cells["timeout"]) if cells.get("timeout") else None
    except ValueError:
        timeout = math.nan
    if timeout is not None and not 0 < timeout < math.inf:
        raise ValueError(f"the time limit {cells['timeout']!r:.40} is not a positive number of seconds")
    return Instance(cells["onnx"], cells["vnnlib"], timeout, folder)
