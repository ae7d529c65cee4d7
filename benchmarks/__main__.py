"""Run every script here, then say how long each took, what was left out, and which failed.

    python benchmarks [NAME ...]

A script that lacks data, a package or a program prints a line that starts with "left out:" and says how to get it.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LEFT_OUT = "left out:"
SHORTENED = {
    "estimates.py": ("--seeds 3", "197 of 200 seeds, which take half an hour"),
    "foundations.py": ("--patience 20", "the old release's time beyond 20 s, of 90"),
    "lemmas.py": ("--limit 5", "each lemma's time beyond 5 s, of 30"),
}
"""For the scripts that take long: their options here, and what those leave out."""


class Run(NamedTuple):
    name: str
    status: int
    seconds: float
    left_out: list[str]


def run(script):
    print(f"\n== {script.name}", flush=True)
    start, left_out = time.perf_counter(), []
    options, cut = SHORTENED.get(script.name, ("", ""))
    if cut:
        left_out.append(f"{cut}; run python benchmarks/{script.name}")
    command = [sys.executable, script, *options.split()]
    settings = os.environ | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as child:
        for line in child.stdout:
            print(line, end="", flush=True)
            if line.startswith(LEFT_OUT):
                left_out.append(line.removeprefix(LEFT_OUT).strip())
    return Run(script.name, child.returncode, time.perf_counter() - start, left_out)


def main(names):
    scripts = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}
    if unknown := [name for name in names if name not in scripts]:
        sys.exit(f"there is no benchmark {unknown[0]}; they are {', '.join(scripts)}")
    runs = [run(scripts[name]) for name in names or scripts]
    print("\n== Summary")
    for name, status, seconds, left_out in runs:
        print(f"{name}: {f'FAILED with status {status}' if status else 'finished'} in {seconds:.0f} s")
        for what in dict.fromkeys(left_out):
            print(f"    {LEFT_OUT} {what}")
    if failed := [own.name for own in runs if own.status]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
