"""A benchmark's list of instances: rows of a net, a query and perhaps a time limit."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

from exactnets.formats.vnnlib.syntax import read_source


class Instance(NamedTuple):
    network: str
    query: str
    timeout: float | None
    folder: Path

    def locate(self, name: str) -> Path:
        """Benchmarks list their files unpacked, and ship them packed."""
        path, packed = self.folder / name, self.folder / f"{name}.gz"
        return packed if packed.exists() and not path.exists() else path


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
