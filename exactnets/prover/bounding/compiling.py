"""Compiling the pivots takes seconds, once after an installation, and Numba cannot be interrupted safely.

So another process fills Numba's cache. It goes on past a time limit, and a later search finds the work done.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.prover.bounding import pivots


def wait_for_pivots(tick: Callable[[], None]) -> None:
    while (compiler := _compiler()) and compiler.poll() is None:
        time.sleep(0.02)
        tick()


@cache
def _compiler() -> subprocess.Popen[bytes] | None:
    last: Any = pivots.penalties
    folder, edited = last.stats.cache_path, os.path.getmtime(pivots.__file__)
    if not folder or any(
        file.stat().st_mtime >= edited for file in Path(folder).glob("pivots.penalties*.nbi")
    ):
        return None
    environment, nowhere = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)


if __name__ == "__main__":
    table, values, first = np.zeros((2, 1)), np.zeros(2), np.zeros(1, np.int64)
    pivots.solve(table, values, first + 1, first, np.zeros(1), np.ones(2), 0.0, 1)
    pivots.penalties(table, values, first, np.zeros(1), np.ones(2), first)
