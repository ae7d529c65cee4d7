"""Speed and memory of the numeric back end against its targets, as a Markdown table.

The wine and convolutional rows need EXACTNETS_DATA, the folder that holds winequality-white.csv and vnn/.
"""

import os
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from threadpoolctl import threadpool_limits

import exactnets as en
from exactnets import constructions as c
from exactnets.nets.arrays import ExactArray
from exactnets.nets.blocks import Affine, Relu
from exactnets.numeric.export import export, run_layers

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

# On Linux ru_maxrss starts at the parent's peak, so the child reads its own from /proc.
MEMORY_SCRIPT = """
import pathlib, resource
import exactnets as en
from exactnets import constructions as c
u, v = en.variables("u v")
net = en.Net.from_expr(c.gate(u, v, 4), [u, v])
result = en.estimate_lp(net, 2, on={u: (-1, 1), v: (-1, 1)}, against=u * v, samples=10**8)
status = pathlib.Path("/proc/self/status")
if status.exists():
    peak = 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak, result.samples, result.value)
"""


def best_times(*jobs, rounds=5):
    """Each job's best time. They take turns, so that a busy moment hits all alike."""
    best = [np.inf] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def onnx_session(layers):
    nodes, constants, value = [], [], "x"
    for index, (weights, bias) in enumerate(layers):
        if index:
            nodes.append(helper.make_node("Relu", [value], [value := f"h{index}"]))
        constants += [
            numpy_helper.from_array(weights, f"W{index}"),
            numpy_helper.from_array(bias, f"b{index}"),
        ]
        nodes.append(
            helper.make_node("Gemm", [value, f"W{index}", f"b{index}"], [value := f"z{index}"], transB=1)
        )
    ends = [[helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["n", None])] for name in ("x", value)]
    graph = helper.make_graph(nodes, "net", *ends, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    # Idle threads that spin would take cores from the job that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def gate_rows():
    u, v = en.variables("u v")
    net = en.Net.from_expr(c.gate(u, v, 12), [u, v])
    X = np.random.default_rng(0).uniform(-1, 1, (2**20, 2))
    session = onnx_session(net.to_numpy())
    np.testing.assert_allclose(net.evaluate(X), session.run(None, {"x": X})[0][:, 0], rtol=0, atol=1e-9)
    ours, theirs = best_times(lambda: net.evaluate(X, threads=THREADS), lambda: session.run(None, {"x": X}))
    yield (
        f"12-step gate, 2^20 points, {THREADS} threads",
        f"{1e3 * ours:.0f} ms; onnxruntime {1e3 * theirs:.0f} ms",
        f"{theirs / ours:.1f}x as fast",
        "at least 1.5x",
        theirs >= 1.5 * ours,
    )


def wine_rows():
    if not os.environ.get("EXACTNETS_DATA"):
        return
    path = Path(os.environ["EXACTNETS_DATA"], "winequality-white.csv")
    table = np.unique(np.loadtxt(path, delimiter=";", skiprows=1), axis=0)
    net = c.spike_interpolant(table[:, :-1], table[:, -1])
    layers, random = export(net, sparse=True).layers, np.random.default_rng(0)
    # Points in and around the bumps, which are the look-up's slow case.
    X = table[random.integers(len(table), size=2**18), :-1]
    X += random.uniform(-1.2, 1.2, X.shape) * float(net.bumps.tau)
    few = X[:512]

    def by_layers():
        return np.concatenate([run_layers(layers, batch) for batch in np.split(few, 32)])[:, 0]

    np.testing.assert_allclose(net.evaluate(few), by_layers(), rtol=0, atol=1e-6)
    ours, theirs = np.divide([len(X), len(few)], best_times(lambda: net.evaluate(X, threads=1), by_layers))
    yield (
        "Wine interpolant, 1 thread",
        f"{ours:,.0f} points/s; SciPy sparse layers {theirs:,.0f}",
        f"{ours / theirs:,.0f}x as fast",
        "at least 200x",
        ours >= 200 * theirs,
    )


def random_net(sizes, gain=2):
    random = np.random.default_rng(0)
    return en.Net.from_layers(
        (random.normal(0, (gain / a) ** 0.5, (b, a)), random.normal(0, 0.1, b)) for a, b in pairwise(sizes)
    )


def trained_rows():
    random = np.random.default_rng(1)
    teacher = random_net([11, 64, 64, 1])
    centres = random.uniform(-1, 1, (4000, 11))
    labels = random.normal(size=len(centres))
    student = c.product_student(teacher, centres, labels, tau=en.Q(1, 64), c_star=16, steps=5)
    X = centres[random.integers(len(centres), size=2**17)]
    ours, theirs = best_times(lambda: student.evaluate(X), lambda: teacher.evaluate(X))
    yield (
        "Student of a 64x64 teacher, at its 4,000 centres",
        f"{1e3 * ours:.0f} ms; teacher {1e3 * theirs:.0f} ms",
        f"{ours / theirs:.1f}x the time",
        "at most 3x",
        ours <= 3 * theirs,
    )
    for sizes in [11, 64, 64, 1], [784, *[256] * 6, 1]:
        net, X = random_net(sizes), random.normal(size=(2**22 // max(sizes), sizes[0]))
        layers = export(net).layers
        ours, theirs = best_times(partial(net.evaluate, X), partial(run_layers, layers, X), rounds=3)
        yield (
            f"Dense net, {sizes[0]} inputs, {net.depth} layers of {net.width}",
            f"{1e3 * ours:.0f} ms; NumPy with no error bound {1e3 * theirs:.0f} ms",
            f"{ours / theirs:.1f}x the time",
            "",
            None,
        )


def image_rows():
    """onnxruntime has no convolution in float64, so it runs the files as they are: in float32, a point at a time."""
    if not os.environ.get("EXACTNETS_DATA"):
        return
    folder, options = Path(os.environ["EXACTNETS_DATA"], "vnn"), onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    for name in ("oval21/cifar_base_kw", "verivital/Convnet_maxpool", "cifar10_resnet/resnet_4b"):
        path = folder / f"{name.replace('/', '/onnx/')}.onnx"
        net, session = en.load(path), onnxruntime.InferenceSession(path, options)
        X, port = np.random.default_rng(0).random((1000, net.n_inputs), np.float32), session.get_inputs()[0]

        def by_runtime(X=X, session=session, port=port):
            return np.concatenate(
                [session.run(None, {port.name: x.reshape(1, *port.shape[1:])})[0] for x in X]
            )

        np.testing.assert_allclose(net.evaluate(X), by_runtime(), rtol=0, atol=1e-4)
        with threadpool_limits(1):
            ours, theirs, exact = best_times(
                partial(net.evaluate, X, threads=1), by_runtime, partial(net, X[0])
            )
        yield (
            f"{name}, 1,000 points, 1 thread",
            f"{1e3 * ours:.0f} ms; onnxruntime in float32 {1e3 * theirs:.0f} ms; one exactly {1e3 * exact:.0f} ms",
            f"{ours / theirs:.1f}x the time",
            "",
            None,
        )


def product_net(n_factors):
    xs = en.variables("x", n_factors)
    return en.Net.from_expr(c.product(xs, en.Q(1, 1000)), xs)


def chain_net(width, gain, depth):
    return random_net([10, *[width] * depth, 1], gain)


def residual_net(scale, n_blocks, width=16):
    """Each block is x + scale * W2 relu(W1 x), with variances of 1 / width."""
    random, blocks = np.random.default_rng(0), []

    def weights(factor):
        return ExactArray((width, width), random.normal(0, factor / width**0.5, (width, width)))

    for x in range(0, 3 * n_blocks, 3):
        inner, outer = (ExactArray([width], random.normal(0, 0.1, width)) for _ in range(2))
        skip = x, ExactArray.identity(width)
        blocks += [
            Affine(((x, weights(1)),), inner),
            Relu(x + 1),
            Affine((skip, (x + 2, weights(scale))), outer),
        ]
    return en.Net(width, tuple(blocks))


def depth_rows():
    """A deep net may need a dearer pass than a shallow one, so the third size shows the growth within a pass."""
    cases = [
        ("Product, by factors", product_net, 1000, None),
        ("Tame net of width 20, by depth", partial(chain_net, 20, 1), 1000, 30),
        ("Tame net of width 128", partial(chain_net, 128, 1), 1000, None),
        ("He-scaled net of width 20", partial(chain_net, 20, 2), 100, None),
        ("He-scaled net of width 128", partial(chain_net, 128, 2), 4, None),
        ("Residual net of width 16, branches scaled by 0.05", partial(residual_net, 0.05), 100, None),
        ("Residual net of width 16, branches scaled by 0.3", partial(residual_net, 0.3), 100, None),
    ]
    for name, build, n_rows, most in cases:
        nets = [build(size) for size in (10, 100, 300)]
        inputs = [np.random.default_rng(0).random((n_rows, net.n_inputs)) for net in nets]
        jobs = [partial(net.evaluate, X, threads=1) for net, X in zip(nets, inputs, strict=True)]
        times = best_times(*jobs, rounds=3)
        yield (
            f"{name}: 10, 100, 300",
            ", ".join(f"{1e6 * seconds / n_rows:,.1f}" for seconds in times) + f" us a row, of {n_rows:,}",
            f"{times[1] / times[0]:,.0f}x, then {times[2] / times[1]:.1f}x the time",
            f"at most {most}x" if most else "",
            times[1] <= most * times[0] if most else None,
        )


def first_call_rows():
    sizes, X = [784, 720, 600, 10], np.random.default_rng(0).random((100, 784))
    random_net(sizes).evaluate(X)
    net = random_net(sizes)
    (first,), (later,) = (best_times(partial(net.evaluate, X), rounds=1) for _ in range(2))
    yield (
        "A million weights, 100 rows",
        f"first call {1e3 * first:.0f} ms; next {1e3 * later:.0f} ms",
        "",
        "",
        None,
    )


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout


def memory_rows():
    start = time.perf_counter()
    peak, samples, value = map(float, python(MEMORY_SCRIPT).split())
    np.testing.assert_allclose(value, (2 / 45) ** 0.5 / 4**4, rtol=1e-4)
    seconds = time.perf_counter() - start
    yield (
        "L^2 estimate",
        f"{samples:,.0f} samples in {seconds:.0f} s",
        f"{peak / 1e6:.0f} MB",
        "under 500 MB",
        peak < 5e8,
    )


def import_rows():
    def seconds(statement):
        timed = f"import time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
        return min(float(python(timed)) for _ in range(5))

    ours, theirs = seconds("import exactnets; exactnets.Net"), seconds("import numpy")
    yield (
        "`import exactnets`, with `Net` loaded",
        f"{1e3 * ours:.0f} ms; numpy {1e3 * theirs:.0f} ms",
        f"{ours / theirs:.2f}x the time",
        "at most 2x",
        ours <= 2 * theirs,
    )


def main():
    print("| Case | Measured | Result | Target | Met |\n|---|---|---|---|---|")
    for rows in (
        gate_rows,
        wine_rows,
        trained_rows,
        image_rows,
        depth_rows,
        first_call_rows,
        memory_rows,
        import_rows,
    ):
        for *cells, met in rows():
            print("|", " | ".join([*cells, "" if met is None else "yes" if met else "NO"]), "|", flush=True)
    if not os.environ.get("EXACTNETS_DATA"):
        print("left out: wine and convolutional nets; set EXACTNETS_DATA to the folder of data sets")


if __name__ == "__main__":
    main()
