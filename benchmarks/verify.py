"""Verdicts, times, certificate sizes and memory of `exactnets verify`, with Marabou on a fixed sample.

A benchmark is a folder with an expected.csv (onnx,vnnlib,verdict) or an instances.csv. By default every 15th
instance from the 4th of each folder in $EXACTNETS_DATA/vnn is run, for 30 s at most. --all runs every
instance, for 116 s at most. Times include reading the files, and checking and saving the certificate.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from exactnets.verification.instances import read_instances

SAMPLE = slice(3, None, 15)
LONG_SECONDS = 20
DECIDED = ("sat", "unsat")


def instances(folder):
    """Rows of (net, query, expected verdict or None)."""
    known = folder / "expected.csv"
    listed = read_instances(known if known.exists() else folder / "instances.csv")
    verdicts = (
        [row["verdict"] for row in csv.DictReader(known.read_text().splitlines())]
        if known.exists()
        else [None] * len(listed)
    )
    return [
        (row.locate(row.network).resolve(), row.locate(row.query).resolve(), verdict)
        for row, verdict in zip(listed, verdicts, strict=True)
    ]


def memory(process):
    """Bytes held by a process and its workers, with shared pages counted once where the system tells."""
    try:
        sizes = [member.memory_full_info() for member in [process, *process.children(recursive=True)]]
    except psutil.Error:
        return 0
    return sum(getattr(size, "pss", size.rss) for size in sizes)


def ours(rows, timeout, *options):
    """The result of each row in one batch, the batch's wall time, and its peak memory."""
    with tempfile.TemporaryDirectory() as name:
        folder, peak = Path(name), 0
        with (folder / "rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows(row[:2] for row in rows)
        command = [sys.executable, "-m", "exactnets", "verify", "--batch", folder / "rows.csv", "--json"]
        command += ["--timeout", str(timeout), "--certificates", folder, *options]
        start = time.perf_counter()
        with (folder / "out").open("w") as out, subprocess.Popen(command, stdout=out) as process:
            while process.poll() is None:
                peak = max(peak, memory(psutil.Process(process.pid)))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
        seconds = time.perf_counter() - start
        results = list(map(json.loads, (folder / "out").read_text().splitlines()))
        if len(results) != len(rows):
            sys.exit(f"verify stopped after {len(results)} of {len(rows)} instances")
        for result in results:
            result["bytes"] = result["certificate"] and Path(result["certificate"]).stat().st_size
    return results, seconds, peak


def marabou(program, net, query, timeout):
    """Its verdict and wall time, with its default settings: one core and no proof."""
    start = time.perf_counter()
    command = [program, net, query, "--verbosity", "0", "--timeout", str(timeout)]
    try:
        lines = subprocess.run(command, capture_output=True, text=True, timeout=timeout + 10).stdout.split()
    except subprocess.TimeoutExpired:
        lines = []
    return next((line for line in lines if line in DECIDED), "undecided"), min(
        time.perf_counter() - start, timeout
    )


def table(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def label(row):
    return f"{row[0].stem}, {row[1].stem}"


def is_wrong(row, verdict):
    return verdict in DECIDED and row[2] in DECIDED and verdict != row[2]


def survey(folders, everything, timeout):
    """Print a line for each benchmark, and return every (row, result)."""
    columns = "Benchmark", "Decided", "sat", "Certified unsat", "Against expected.csv", "Total s", "Median s"
    table(f"{timeout} s each", *columns, "Longest s", "Certificate MB, median / largest", "Peak MB")
    outcomes = []
    for folder in folders:
        rows = instances(folder)
        rows = rows if everything else rows[SAMPLE] or rows
        results, seconds, peak = ours(rows, timeout)
        verdicts, times = ([result[key] for result in results] for key in ("verdict", "seconds"))
        sizes = [result["bytes"] / 1e6 for result in results if result["bytes"]]
        line(
            folder.name,
            f"{sum(verdict in DECIDED for verdict in verdicts)} of {len(rows)}",
            verdicts.count("sat"),
            len(sizes),
            f"{sum(map(is_wrong, rows, verdicts))} differ" if rows[0][2] else "no such file",
            *(f"{value:.1f}" for value in (seconds, statistics.median(times), max(times))),
            f"{statistics.median(sizes):.2f} / {max(sizes):.2f}" if sizes else "",
            f"{peak / 1e6:.0f}",
        )
        outcomes += zip(rows, results, strict=True)
    print()
    for row, result in outcomes:
        if result["verdict"] not in DECIDED or is_wrong(row, result["verdict"]):
            print(f"- {label(row)}: {result['verdict']}, expected {row[2]}")
    return outcomes


def against_marabou(program, rows, timeout):
    """Both tools start afresh for each instance; then ours again as one batch."""
    table(f"Against Marabou without proofs, {timeout} s each", "Instance", "exactnets", "s", "Marabou", "s")
    mine = theirs = 0
    for row in rows:
        start = time.perf_counter()
        command = [
            sys.executable,
            "-m",
            "exactnets",
            "verify",
            row[1],
            "--network",
            row[0],
            "--timeout",
            str(timeout),
        ]
        verdict = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0]
        seconds = time.perf_counter() - start
        other, other_seconds = marabou(program, row[0], row[1], timeout)
        line(label(row), verdict, f"{seconds:.1f}", other, f"{other_seconds:.1f}")
        mine, theirs = mine + seconds, theirs + other_seconds
    for name, seconds in (("a process each", mine), ("one batch", ours(rows, timeout)[1])):
        line(f"Total, {name}", f"{theirs / seconds:.1f}x as fast", f"{seconds:.1f}", "", f"{theirs:.1f}")


def scaling(rows, timeout):
    """The search is the same on any number of workers, so the CPU times differ only by what sharing costs."""
    table("One worker against two", "Instance", "One, s", "CPU s", "Two, s", "CPU s", "Ratio", "Target")
    for row in rows:
        cells, walls = [], []
        for count in "12":
            before = sum(os.times()[2:4])
            (result,), _, _ = ours([row], timeout, "--workers", count)
            walls.append(result["seconds"])
            cells += [f"{walls[-1]:.1f} ({result['verdict']})", f"{sum(os.times()[2:4]) - before:.1f}"]
        line(label(row), *cells, f"{walls[0] / walls[1]:.2f}", 1.7 if walls[0] >= LONG_SECONDS else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--all", action="store_true", help="run every instance")
    parser.add_argument("--timeout", type=int, metavar="S")
    parser.add_argument(
        "--scaling",
        type=int,
        nargs="+",
        metavar="ROW",
        help="only time these rows, from 1, on 1 and 2 workers",
    )
    parser.add_argument(
        "--marabou",
        default=shutil.which("Marabou", path=Path(sys.executable).parent) or shutil.which("Marabou"),
        metavar="PROGRAM",
        help="from pip install maraboupy; an empty name leaves it out",
    )
    arguments = parser.parse_args()
    data = os.environ.get("EXACTNETS_DATA")
    if not data and not arguments.folders:
        print("Skipped: set EXACTNETS_DATA, or name benchmark folders.")
        return 0
    folders = arguments.folders or sorted({path.parent for path in Path(data).glob("vnn/*/*.csv")})
    if arguments.scaling:
        rows = [instances(folder)[number - 1] for folder in folders for number in arguments.scaling]
        return scaling(rows, arguments.timeout or 600)
    timeout = arguments.timeout or (116 if arguments.all else 30)
    outcomes = survey(folders, arguments.all, timeout)
    for folder in (folder for folder in folders if folder.name == "acasxu"):
        if arguments.marabou:
            against_marabou(arguments.marabou, instances(folder)[SAMPLE], min(timeout, 30))
        else:
            print("\nMarabou is left out: pip install maraboupy")
    certified = sorted((pair for pair in outcomes if pair[1]["bytes"]), key=lambda pair: -pair[1]["seconds"])
    scaling([row for row, _ in certified[:3]], 3 * timeout)
    return int(any(is_wrong(row, result["verdict"]) for row, result in outcomes))


if __name__ == "__main__":
    sys.exit(main())
