"""Reading and writing ONNX beside onnxruntime, as Markdown tables.

EXACTNETS_DATA is the folder that holds winequality-white.csv and vnn/. It runs on any release, for comparison.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from scipy.sparse import csr_array

import exactnets as en
from exactnets import constructions as c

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
LOAD = """
import pathlib, sys, time, exactnets, exactnets.formats.net_onnx
start = time.process_time()
exactnets.load(sys.argv[1])
print(time.process_time() - start, pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def timed(job, *arguments, **options):
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def perceptron(path, sizes, *, share=1, skips=False, branch=1, batch_norm=False):
    """Random float32 weights, of which a share is not zero.

    A skip passes each pair of layers, whose output is scaled by `branch`.
    """
    random, nodes, stored, x = np.random.default_rng(0), [], [], "x"

    def node(operator, *operands, **attributes):
        names = [part if isinstance(part, str) else f"c{len(nodes)}_{i}" for i, part in enumerate(operands)]
        arrays = [pair for pair in zip(operands, names, strict=True) if not isinstance(pair[0], str)]
        stored.extend(numpy_helper.from_array(array.astype("f4"), name) for array, name in arrays)
        nodes.append(helper.make_node(operator, names, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    state = x
    for index, (a, b) in enumerate(pairwise(sizes)):
        weights = random.standard_normal((b, a), "f4") / a**0.5 * (random.random((b, a), "f4") < share)
        factor = branch if index % 2 else 1
        x = node("Gemm", x, factor * weights, factor * random.normal(size=b) / 10, transB=1)
        if skips and index % 2:
            x = state = node("Add", x, state)
        elif index < len(sizes) - 2:
            if batch_norm:
                (scale, variance), (bias, mean) = (
                    random.uniform(0.5, 1.5, (2, b)),
                    random.normal(0, 0.1, (2, b)),
                )
                x = node("BatchNormalization", x, scale, bias, mean, variance)
            x = node("Relu", x)
    ports = [
        [helper.make_tensor_value_info(name, 1, [1, size])]
        for name, size in [("x", sizes[0]), (x, sizes[-1])]
    ]
    graph = helper.make_graph(nodes, "net", *ports, stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def files(data, path):
    for family in ("acasxu", "mnist_fc"):
        yield (public := min((data / "vnn" / family).rglob("*.onnx"))).stem, public
    yield "a million weights", perceptron(path, [784, 700, 640, 10])
    yield "30 million, 1% not zero", perceptron(path, [3000, 4000, 4500, 10], share=0.01)
    for count in (10, 100):
        yield f"{count} residual blocks", perceptron(path, [32] * (2 * count + 1), skips=True)


def reading(data, path):
    print(
        "| Net | en.load, CPU s | Its peak, MB | onnxruntime's load, CPU s | Ratio |"
        + "\n"
        + "|---" * 5
        + "|"
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    for name, file in files(data, path):
        peer = min(timed(onnxruntime.InferenceSession, file, options)[1] for _ in range(2))
        try:
            ours, peak = map(
                float, subprocess.check_output([sys.executable, "-c", LOAD, file], timeout=60).split()
            )
            print(f"| {name} | {ours:.3f} | {peak / 1e3:.0f} | {peer:.3f} | {ours / peer:.1f} |")
        except subprocess.TimeoutExpired:
            print(f"| {name} | over 60 | | {peer:.3f} | |")


def batch_norm(path):
    """Whether the first output can pass the largest of 1,000 samples by a margin, on a box around 0."""
    print("\n| Batch-norm net | Radius | Margin | Verdict | verify, CPU s |" + "\n" + "|---" * 5 + "|")
    for sizes, radius in [([2, 8, 8, 1], 1), ([5, 30, 30, 30, 2], 0.25), ([784, 256, 256, 10], 0.002)]:
        session = onnxruntime.InferenceSession(perceptron(path, sizes, batch_norm=True))
        points = np.random.default_rng(0).uniform(-radius, radius, (1000, 1, sizes[0])).astype("f4")
        outputs = [session.run(None, {"x": point})[0][0, 0] for point in points]
        names = [f"X_{i}" for i in range(sizes[0])], [f"Y_{i}" for i in range(sizes[-1])]
        lines = [f"(declare-const {name} Real)" for side in names for name in side]
        lines += [f"(assert (<= -{radius} {name} {radius}))" for name in names[0]]
        for margin in (-0.01, 0.1):
            query = path.with_suffix(".vnnlib")
            query.write_text("\n".join([*lines, f"(assert (>= Y_0 {max(outputs) + margin:.6f}))"]))
            with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(1) as executor:
                answer, seconds = timed(en.verify, query, path, timeout=30, executor=executor)
            print(f"| {'-'.join(map(str, sizes))} | {radius} | {margin} | {answer.verdict} | {seconds:.2f} |")


def wide_sparse(n):
    units = np.arange(3 * n)
    first = np.eye(11)[units % 11], [en.Q(-i, 3 * n) for i in range(3 * n)]
    hats = csr_array((np.tile([1.0, -2, 1], n), (units // 3, units)))
    return en.Net.from_layers([first, (hats, None), ([[en.Q(1, n)] * n], None)])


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
        data, path = Path(os.environ["EXACTNETS_DATA"]), Path(folder, "net.onnx")
        reading(data, path)
        writing(data, path)
        batch_norm(path)
