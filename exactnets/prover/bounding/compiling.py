"""Compiling takes seconds, once after an installation, and Numba cannot be interrupted safely.

So another process fills Numba's cache. It goes on past a time limit, and a later search finds the work done.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


def wait_for(last: Any, tick: Callable[[], None]) -> None:
    """Until a module is compiled. Its function `rehearse` calls all that a search will, and `last` last."""
    while (compiler := _compiler(last)) and compiler.poll() is None:
        time.sleep(0.02)
        tick()


@cache
def _compiler(last: Any) -> subprocess.Popen[bytes] | None:
    source, folder = Path(last.py_func.__code__.co_filename), last.stats.cache_path
    indices = Path(folder).glob(f"{source.stem}.{last.__name__}-*.nbi") if folder else None
    if indices is None or any(file.stat().st_mtime >= source.stat().st_mtime for file in indices):
        return None
    environment, nowhere = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__, last.__module__]
    return subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)


if __name__ == "__main__":
    import_module(sys.argv[1]).rehearse()
