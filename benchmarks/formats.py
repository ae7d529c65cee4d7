"""Reading and writing ONNX and .nnet, and VNN-COMP's scripts, beside onnxruntime and NumPy, as Markdown tables.

EXACTNETS_DATA is the folder that holds winequality-white.csv and vnn/.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from scipy.sparse import csr_array

import exactnets as en
from exactnets import constructions as c

EXACTNETS = (sys.executable, "-m", "exactnets")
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
    for family in ("acasxu", "mnist_fc") if data else ():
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


def command(*arguments, **options):
    """The CPU time of a command and its children."""
    before = os.times()
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True, **options)
    return sum(os.times()[2:4]) - sum(before[2:4])


def folding(path):
    """One layer whose weights the graph computes."""
    print(
        "\n| Weights | Entries | en.load, CPU s | exactnets info, CPU s | onnxruntime's load and run, CPU s | Ratio |"
    )
    print("|---" * 6 + "|")
    random, options = np.random.default_rng(0), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    graphs = {
        "int8, a scale for each column": "w = DequantizeLinear (codes, scales)",
        "quantised and dequantised": "q = QuantizeLinear (v, scales) w = DequantizeLinear (q, scales)",
        "Exp": "w = Exp (v)",
        "weight normalization": "n = ReduceL2 <axes = [0]> (v) u = Div (v, n) w = Mul (u, scales)",
    }
    for (name, text), (a, b) in product(graphs.items(), [(50, 50), (784, 256)]):
        header = f'<ir_version: 8, opset_import: ["": 17]> net (float[1, {a}] x) => (float[1, {b}] y)'
        model = onnx.parser.parse_model(f"{header} {{ {text} y = MatMul (x, w) }}")
        arrays = {
            "v": random.standard_normal((a, b), "f4"),
            "codes": random.integers(-127, 127, (a, b), "i1"),
            "scales": random.random(b, "f4") / 50 + 0.001,
        }
        read = {name for node in model.graph.node for name in node.input}
        model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in arrays.items() if k in read)
        onnx.save(model, path)
        feed = {"x": np.ones((1, a), "f4")}
        _, peer = timed(lambda feed: onnxruntime.InferenceSession(path, options).run(None, feed), feed)
        with warnings.catch_warnings(action="ignore"):
            _, ours = timed(en.load, path)
        whole = f"{command(*EXACTNETS, 'info', path):.2f}" if name == "Exp" else ""
        print(f"| {name} | {a * b:,} | {ours:.3f} | {whole} | {peer:.4f} | {ours / peer:.0f} |")


def nnet(path):
    """Weights of six digits, as the format's own writer leaves them."""
    print(
        "\n| .nnet | en.load, CPU s | exactnets info, CPU s | Save, CPU s | Reading it as floats, CPU s | Ratio |"
    )
    print("|---" * 6 + "|")
    for sizes in ([5, *[50] * 6, 5], [784, 512, 256, 10]):
        random, n = np.random.default_rng(0), sizes[0]
        head = [
            [len(sizes) - 1, n, sizes[-1], max(sizes)],
            sizes,
            [0],
            [-9] * n,
            [9] * n,
            [0.5] * (n + 1),
            [2] * (n + 1),
        ]
        lines = [",".join(map(str, row)) for row in head]
        for a, b in pairwise(sizes):
            rows = [*random.normal(0, a**-0.5, (b, a)), *random.normal(0, 0.1, (b, 1))]
            lines += [",".join(f"{value:.5e}" for value in row) for row in rows]
        path.write_text(",\n".join([*lines, ""]))
        _, peer = timed(lambda: [np.array(line.split(",")[:-1], float) for line in path.read_text().split()])
        net, ours = timed(en.load, path)
        whole = command(*EXACTNETS, "info", path)
        _, saving = timed(net.save, path)
        name = "-".join(map(str, sizes))
        print(f"| {name} | {ours:.3f} | {whole:.2f} | {saving:.2f} | {peer:.3f} | {ours / peer:.0f} |")


def competition(path):
    """What the result file and the replay of a witness add to a query that is sat."""
    print("\n| Net | run_instance.sh, CPU s | exactnets verify, CPU s | Ratio |\n" + "|---" * 4 + "|")
    script, query = Path(__file__).parents[1] / "vnncomp" / "run_instance.sh", path.with_suffix(".vnnlib")
    for sizes in ([5, 50, 50, 5], [784, 512, 256, 10]):
        perceptron(path, sizes)
        lines = [f"(declare-const X_{i} Real) (assert (<= -1 X_{i} 1))" for i in range(sizes[0])]
        lines += [f"(declare-const Y_{i} Real)" for i in range(sizes[-1])]
        query.write_text("\n".join([*lines, "(assert (>= Y_0 Y_1))"]))
        plain = command(*EXACTNETS, "verify", query, "--network", path)
        settings = os.environ | {"EXACTNETS_PYTHON": sys.executable}
        ours = command(script, "v1", "any", path, query, path.with_suffix(".txt"), 60, env=settings)
        print(f"| {'-'.join(map(str, sizes))} | {ours:.2f} | {plain:.2f} | {ours / plain:.1f} |")


def wide_sparse(n):
    units = np.arange(3 * n)
    first = np.eye(11)[units % 11], [en.Q(-i, 3 * n) for i in range(3 * n)]
    hats = csr_array((np.tile([1.0, -2, 1], n), (units // 3, units)))
    return en.Net.from_layers([first, (hats, None), ([[en.Q(1, n)] * n], None)])


def writing(data, path):
    cases = [("sparse, 12,000 x 4,000", wide_sparse(4000), None)]
    if data:
        table = np.unique(np.loadtxt(data / "winequality-white.csv", str, delimiter=";", skiprows=1), axis=0)
        X, y = table[:, :-1], table[:, -1]
        cases.insert(0, (f"wine, {len(X):,} bumps", c.spike_interpolant(X, y), (X, y)))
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
        given, path = os.environ.get("EXACTNETS_DATA"), Path(folder, "net.onnx")
        if not (data := given and Path(given)):
            print("left out: the public nets and the wine table; set EXACTNETS_DATA to their folder")
        reading(data, path)
        writing(data, path)
        batch_norm(path)
        folding(path)
        nnet(path.with_suffix(".nnet"))
        competition(path)
