"""Reading and writing ONNX beside onnxruntime, as Markdown tables.

EXACTNETS_DATA is the folder that holds winequality-white.csv and vnn/.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

import exactnets as en
from exactnets import constructions as c
from exactnets.nets.layer import Layer

# A process of its own, so that the peak is onnxruntime's alone.
RUN = """
import pathlib, sys, time, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session, X = onnxruntime.InferenceSession(sys.argv[1], options), numpy.random.rand(5000, int(sys.argv[2]))
start = time.process_time()
session.run(None, {"input": X})
print(time.process_time() - start, pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def timed(job, *arguments, **options):
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def reading(data):
    print("| Net | en.load, CPU s | onnxruntime's load, CPU s | Ratio |\n|---|---|---|---|")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    for family in ("acasxu", "mnist_fc"):
        path = min((data / "vnn" / family).rglob("*.onnx"))
        ours = min(timed(en.load, path)[1] for _ in range(2))
        peer = min(timed(onnxruntime.InferenceSession, path, options)[1] for _ in range(2))
        print(f"| {path.stem} | {ours:.3f} | {peer:.3f} | {ours / peer:.0f} |")


def wide_sparse(n):
    first = Layer.from_rows(
        11, [{i % 11: en.Q(1)} for i in range(3 * n)], [en.Q(-i, 3 * n) for i in range(3 * n)]
    )
    hats = [{3 * i: en.Q(1), 3 * i + 1: en.Q(-2), 3 * i + 2: en.Q(1)} for i in range(n)]
    last = Layer.from_rows(n, [dict.fromkeys(range(n), en.Q(1, n))], [en.Q(0)])
    return en.Net((first, Layer.from_rows(3 * n, hats, [en.Q(0)] * n), last))


def writing(data, path):
    table = np.unique(np.loadtxt(data / "winequality-white.csv", str, delimiter=";", skiprows=1), axis=0)
    X, y = table[:, :-1], table[:, -1]
    cases = [
        (f"wine, {len(X):,} bumps", c.spike_interpolant(X, y), (X, y)),
        ("sparse, 12,000 x 4,000", wide_sparse(4000), None),
    ]
    print(
        "\n| Net | MB | Save, CPU s | Load, CPU s | Equal | 5,000 rows in onnxruntime, CPU s | Its peak, MB |"
    )
    print("|---" * 7 + "|")
    for name, net, labelled in cases:
        _, saving = timed(net.save, path, data=labelled)
        loaded, loading = timed(en.load, path)
        command = [sys.executable, "-c", RUN, path, str(net.n_inputs)]
        running, peak = map(float, subprocess.check_output(command).split())
        print(
            f"| {name} | {path.stat().st_size / 1e6:.2f} | {saving:.1f} | {loading:.1f} | {loaded == net} "
            f"| {running:.1f} | {peak / 1e3:.0f} |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(os.environ["EXACTNETS_DATA"]))
        writing(Path(os.environ["EXACTNETS_DATA"]), Path(folder, "net.onnx"))
