"""Verdicts, times, certificate sizes and memory of `exactnets verify`, alone or beside another verifier.

A benchmark is a folder with an expected.csv (onnx,vnnlib,verdict) or an instances.csv. By default every 15th
instance from the 4th of each folder in $EXACTNETS_DATA/vnn is run, for 30 s at most. --all runs every
instance, for 116 s at most. Times include reading the files, and checking and saving the certificate.
A benchmark is one batch, unless an option of "a process each" is given.
"""

import argparse
import csv
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from exactnets.verification.instances import read_instances

SAMPLE = slice(3, None, 15)
LONG_SECONDS = 20
DECIDED = ("sat", "unsat")
EXACTNETS = [sys.executable, "-m", "exactnets"]
GRACE_SECONDS = 30
"""A verifier's own clock may start after its imports, so it is killed only this long after the time limit."""
NAMES = ["benchmark", "onnx", "vnnlib"]
PEER = ["verdict", "process_seconds"]
OURS = ["expected", "our_verdict", "our_seconds", "peak_mb", "certificate_mb", "check", "check_seconds"]


@cache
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


def chosen(folder, everything):
    rows = instances(folder)
    return rows if everything else rows[SAMPLE] or rows


def read_rows(path, data):
    """The rows of a CSV by net and query. Their paths start at the row's benchmark in `data`, or beside the CSV."""
    rows = list(csv.DictReader(path.read_text().splitlines()))
    if not rows or not {"onnx", "vnnlib"} <= rows[0].keys():
        sys.exit(f"{path} needs a header with the columns onnx and vnnlib, and a row for each instance")
    found = {}
    for row, listed in zip(rows, read_instances(path), strict=True):
        folder = data / row["benchmark"] if row.get("benchmark") else path.parent
        files = tuple(listed._replace(folder=folder).locate(row[name]).resolve() for name in NAMES[1:])
        if missing := [file for file in files if not file.exists()]:
            sys.exit(f"{path} lists {missing[0]}, which does not exist; is EXACTNETS_DATA set?")
        found[files] = row | {"folder": folder}
    return found


def expected(folder, net, query):
    known = instances(folder) if (folder / "expected.csv").exists() else []
    return next((verdict for *files, verdict in known if files == [net, query]), None)


def memory(process):
    """Bytes held by a process and its workers, with shared pages counted once where the system tells."""
    try:
        sizes = [member.memory_full_info() for member in [process, *process.children(recursive=True)]]
    except psutil.Error:
        return 0
    return sum(getattr(size, "pss", size.rss) for size in sizes)


def measured(command, limit=None):
    """The exit status, output, wall time and peak memory of a command. Past the limit it is killed: status None."""
    done, peak, was_killed = threading.Event(), 0, False

    def watch(process):
        nonlocal peak, was_killed
        while not done.wait(0.1):
            peak = max(peak, memory(process))
            if limit and time.perf_counter() > start + limit:
                was_killed = True
                kill(process)

    with tempfile.TemporaryFile("w+", errors="replace") as out:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out)
        process = psutil.Process(child.pid)
        threading.Thread(target=watch, args=(process,), daemon=True).start()
        try:
            status = child.wait()
        finally:
            done.set()
            kill(process)
        seconds = time.perf_counter() - start
        out.seek(0)
        return None if was_killed else status, out.read(), seconds, peak


def kill(process):
    with suppress(psutil.Error):
        for member in [*process.children(recursive=True), process] if process.is_running() else []:
            with suppress(psutil.Error):
                member.kill()


def ours(rows, timeout, *options):
    """The result of each row in one batch, the batch's wall time, and its peak memory."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows(row[:2] for row in rows)
        command = [*EXACTNETS, "verify", "--batch", folder / "rows.csv", "--json", "--timeout", str(timeout)]
        _, out, seconds, peak = measured([*command, "--certificates", folder, *options])
        results = list(map(json.loads, out.splitlines()))
        if len(results) != len(rows):
            sys.exit(f"verify stopped after {len(results)} of {len(rows)} instances")
        for result in results:
            result["bytes"] = result["certificate"] and Path(result["certificate"]).stat().st_size
    return results, seconds, peak


def ours_alone(net, query, timeout):
    """One process decides the query, and another checks its certificate against the query and the net."""
    with tempfile.TemporaryDirectory() as name:
        saved = Path(name) / "certificate"
        command = [*EXACTNETS, "verify", query, "--network", net, "--timeout", str(timeout)]
        status, out, seconds, peak = measured([*command, "--certificate", saved], timeout + GRACE_SECONDS)
        verdict = out.split()[0] if status == 0 else "killed" if status is None else "error"
        found = {"our_verdict": verdict, "our_seconds": round(seconds, 2)}
        if verdict == "unsat":
            status, _, seconds, own = measured(
                [*EXACTNETS, "check", saved, "--query", query, "--network", net]
            )
            found |= {"check": "FAILED" if status else "accepted", "check_seconds": round(seconds, 2)}
            found["certificate_mb"], peak = round(saved.stat().st_size / 1e6, 2), max(peak, own)
        return found | {"peak_mb": round(peak / 1e6)}


def peer(template, net, query, timeout):
    """Its verdict is the first word sat or unsat in its result file, or in its output if it takes no such file."""
    with tempfile.TemporaryDirectory() as name:
        result, command = Path(name) / "result", shlex.split(template)
        for key, value in {"net": net, "query": query, "timeout": timeout, "result": result}.items():
            command = [word.replace(f"{{{key}}}", str(value)) for word in command]
        status, out, seconds, _ = measured(command, timeout + GRACE_SECONDS)
        if "{result}" in template:
            out = result.read_text(errors="replace") if result.exists() else ""
    other = "killed" if status is None else "error" if status else "undecided"
    verdict = next((word for word in out.lower().split() if word in DECIDED), other)
    return {"verdict": verdict, "process_seconds": round(seconds, 2)}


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
        rows = chosen(folder, everything)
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


def side_by_side(listed, timeout, template, earlier, path):
    """Run each (folder, net, query), writing rows as they come. Returns whether a verdict or a check of ours failed."""
    columns = "Expected", "exactnets", "s", "Peak MB", "Certificate MB", "check", "check s", "Peer", "Peer s"
    table(f"A process each, {timeout} s at most", "Instance", *columns)
    groups = {}
    with open(path or os.devnull, "w", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, NAMES + OURS + PEER)
        writer.writeheader()
        for folder, net, query in listed:
            row = {"benchmark": folder.resolve(), "onnx": net, "vnnlib": query}
            row |= {"expected": expected(folder, net, query) or ""} | ours_alone(net, query, timeout)
            if earlier.get((net, query), {}).get("process_seconds"):
                row |= {name: earlier[net, query][name] for name in PEER}
            elif template:
                row |= peer(template, net, query, timeout)
            writer.writerow(row)
            line(label((net, query)), *(row.get(name, "") for name in OURS + PEER))
            groups.setdefault(folder.resolve().name, []).append(row)
    return totals(groups)


def totals(groups):
    """An instance that the peer decides and we do not costs us all the time that we spent on it."""
    columns = "Benchmark", "Decided", "Peer decided", "Of those, ours", "Our s on those", "Peer s", "Ratio"
    table("Totals", *columns, "Peak MB", "Largest certificate MB", "Longest check s", "verify s there")
    remarks, has_failed = [], False
    for name, rows in groups.items():
        theirs = [row for row in rows if row.get("verdict") in DECIDED]
        mine, other = (sum(float(row[key]) for row in theirs) for key in ("our_seconds", "process_seconds"))
        slowest = max((row for row in rows if "check" in row), key=lambda r: r["check_seconds"], default=None)
        line(
            name,
            f"{sum(row['our_verdict'] in DECIDED for row in rows)} of {len(rows)}",
            f"{len(theirs)} of {sum('verdict' in row for row in rows)}",
            sum(row["our_verdict"] in DECIDED for row in theirs),
            *((f"{mine:.1f}", f"{other:.1f}", f"{mine / other:.2f}") if other else [""] * 3),
            max(row["peak_mb"] for row in rows),
            max(row.get("certificate_mb", 0) for row in rows),
            *((slowest["check_seconds"], slowest["our_seconds"]) if slowest else [""] * 2),
        )
        for row in rows:
            said = [row[key] for key in ("expected", "our_verdict", "verdict") if row.get(key) in DECIDED]
            is_slow = "check" in row and row["check_seconds"] > max(2, search_seconds(row) / 3)
            faults = {
                "the verdicts differ": len(set(said)) > 1,
                "the peer failed": row.get("verdict") == "error",
                "check takes over 2 s and over a third of the search's time": is_slow,
            }
            remarks += [f"- {label((row['onnx'], row['vnnlib']))}: {text}" for text in faults if faults[text]]
            has_failed |= row["our_verdict"] in ("error", "killed") or row.get("check") == "FAILED"
            has_failed |= is_wrong((None, None, row["expected"]), row["our_verdict"])
    print("", *remarks, sep="\n")
    return has_failed


def search_seconds(row):
    """`verify` checks its own certificate, so that time comes off. Start-up goes with it: this errs low."""
    return max(row["our_seconds"] - row["check_seconds"], 0)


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
    each = parser.add_argument_group("a process each")
    each.add_argument(
        "--peer",
        metavar="COMMAND",
        help="another verifier, with {net}, {query}, {timeout} and perhaps {result}",
    )
    each.add_argument(
        "--instances", type=Path, metavar="CSV", help="run these rows: onnx, vnnlib and perhaps benchmark"
    )
    each.add_argument("--rows", type=Path, metavar="CSV", help="write each result here as it comes")
    each.add_argument(
        "--peer-rows",
        type=Path,
        metavar="CSV",
        help="reuse the peer's verdict and process_seconds in this file",
    )
    arguments = parser.parse_args()
    data = os.environ.get("EXACTNETS_DATA")
    if not (data or arguments.folders or arguments.instances):
        print(
            "left out: everything; set EXACTNETS_DATA to the folder that holds vnn/, or name benchmark folders"
        )
        return 0
    if arguments.instances and (arguments.folders or arguments.all or arguments.scaling):
        parser.error("--instances says what to run; leave out folders, --all and --scaling")
    if arguments.peer and not ("{net}" in arguments.peer and "{query}" in arguments.peer):
        parser.error("--peer needs {net} and {query}, as in 'Marabou {net} {query} --timeout {timeout}'")
    if arguments.peer and not shutil.which(program := shlex.split(arguments.peer)[0]):
        parser.error(f"--peer starts with {program}, which is no program that can be run")
    given = [path.resolve() for path in (arguments.instances, arguments.peer_rows) if path]
    if arguments.rows and arguments.rows.resolve() in given:
        parser.error("--rows would overwrite a file that is read; choose another name")
    data = Path(data or ".") / "vnn"
    folders = arguments.folders or sorted({path.parent for path in data.glob("*/*.csv")})
    if arguments.scaling:
        rows = [instances(folder)[number - 1] for folder in folders for number in arguments.scaling]
        return scaling(rows, arguments.timeout or 600)
    timeout = arguments.timeout or (116 if arguments.all else 30)
    if arguments.instances or arguments.peer or arguments.rows or arguments.peer_rows:
        if arguments.instances:
            listed = [(row["folder"], *files) for files, row in read_rows(arguments.instances, data).items()]
        else:
            listed = [(folder, *row[:2]) for folder in folders for row in chosen(folder, arguments.all)]
        earlier = read_rows(arguments.peer_rows, data) if arguments.peer_rows else {}
        if any(not set(PEER) <= row.keys() for row in earlier.values()):
            parser.error(f"{arguments.peer_rows} needs the columns {' and '.join(PEER)}")
        return int(side_by_side(listed, timeout, arguments.peer, earlier, arguments.rows))
    print("left out: another verifier's times; name its command with --peer")
    outcomes = survey(folders, arguments.all, timeout)
    certified = sorted((pair for pair in outcomes if pair[1]["bytes"]), key=lambda pair: -pair[1]["seconds"])
    scaling([row for row, _ in certified[:3]], 3 * timeout)
    return int(any(is_wrong(row, result["verdict"]) for row, result in outcomes))


if __name__ == "__main__":
    sys.exit(main())
