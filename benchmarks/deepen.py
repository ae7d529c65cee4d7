"""Deepening on white wine and MNIST 0/1, beside the teachers' own times, and its growth with the rows.

    EXACTNETS_DATA=FOLDER python benchmarks/deepen.py [wine] [mnist] [arrays] [growth]

Each case runs in a process of its own, so that the peak memory is its own, imports and training included.
"""

import math
import os
import resource
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import exactnets as en
from exactnets import constructions as c

EPS = en.Q(1, 1000)
SIZES = (10_000, 30_000, 100_000)
POINTS_TIMED = {"wine": 200_000, "mnist": 5_000}


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def rmse(predictions, labels):
    return math.sqrt(np.mean((predictions - labels) ** 2))


def warm_up():
    """Imports are paid before the clock starts, as scikit-learn's are."""
    en.deepen(en.Net.from_layers([([[1, 1]], [0]), ([[1]], [0])]), [[0, 0], [1, 1]], [1, 0], eps=EPS)


def data_set(name):
    """The rows, the labels, how many to train on, and an untrained 64x64 teacher."""
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    folder, mlp = (
        Path(os.environ["EXACTNETS_DATA"]),
        MLPRegressor(hidden_layer_sizes=(64, 64), random_state=0),
    )
    if name == "wine":
        table = en.read_table(folder / "winequality-white.csv", target="quality")
        return table.X, table.y, 3265, make_pipeline(StandardScaler(), mlp)
    table = en.read_table(folder / "mnist01.npz", target="y")
    return table.X / 255, 2 * table.y.astype(int) - 1, 221, mlp


def in_onnxruntime(path, X):
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    (feed,) = session.get_inputs()
    return np.concatenate([session.run(None, {feed.name: part})[0] for part in np.array_split(X, 50)]).ravel()


def on_data(name):
    warnings.simplefilter("ignore")
    rows, labels, m, model = data_set(name)
    train, test = np.split(np.random.default_rng(0).permutation(len(rows)), [m])
    seen = set(map(tuple, rows[train].tolist()))
    test = [row for row in test if tuple(rows[row].tolist()) not in seen]
    X, y = rows.astype(float), labels.astype(float)

    _, training = timed(lambda: model.fit(X[train], y[train]))
    warm_up()
    student, deepening = timed(lambda: en.deepen(model, rows[train], labels[train], eps=EPS))
    _, checking = timed(student.certificate.check)
    net, teacher = student.net, student.teacher
    error = max(abs(net(row) - label) for row, label in zip(rows[train], labels[train].tolist(), strict=True))
    spike = c.spike_interpolant(rows[train], labels[train])

    def slowdown(points):
        points = np.resize(points, (POINTS_TIMED[name], X.shape[1]))
        runs = [[timed(lambda f=f: f.evaluate(points))[1] for f in (net, teacher)] for _ in range(5)]
        ours, theirs = np.min(runs, axis=0)
        return f"{ours / theirs:.2f}"

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "student.onnx")
        _, saving = timed(lambda: student.save(path))
        size, exported = path.stat().st_size, np.abs(in_onnxruntime(path, X[train]) - y[train]).max()
    return {
        "Inputs": X.shape[1],
        "Training rows (distinct)": f"{m:,} ({student.n_rows:,})",
        "Unseen rows": f"{len(test):,}",
        "tau, C*": f"2^{math.log2(student.tau):g}, 2^{math.log2(student.c_star):g}",
        "Bound on the L^2 distance": f"{float(student.bound):.1e}",
        "Training RMSE, teacher": f"{rmse(teacher.evaluate(X[train]), y[train]):.4f}",
        "Largest training error, student, exact": error,
        "The same in onnxruntime": f"{exported:.1e}",
        "Test RMSE, teacher": f"{rmse(model.predict(X[test]), y[test]):.6f}",
        "Test RMSE, student": f"{rmse(net.evaluate(X[test]), y[test]):.6f}",
        "Test RMSE, spike interpolant": f"{rmse(spike.evaluate(X[test]), y[test]):.2f}",
        "Training the teacher, s": f"{training:.2f}",
        "Deepening and certifying, s": f"{deepening:.2f}",
        "Deepening / training": f"{deepening / training:.2f}",
        "Checking again, s": f"{checking:.2f}",
        "Writing and trying the ONNX file, s": f"{saving:.2f}",
        "ONNX file, MB": f"{size / 1e6:.2f}",
        "`evaluate`, student / teacher, unseen rows": slowdown(X[test]),
        "`evaluate`, student / teacher, training rows": slowdown(X[train]),
        "Peak memory, MB": f"{peak_megabytes():.0f}",
    }


def as_arrays(name):
    """A teacher of scaled rows is all floats, so its student's .npz is exact, and the certificate covers it."""
    warnings.simplefilter("ignore")
    rows, labels, m, model = data_set(name)
    model.fit(X := rows[:m].astype(float), y := labels[:m].astype(float))
    student = en.deepen(model[-1], model[0].transform(X), y, eps=EPS)
    with tempfile.TemporaryDirectory() as folder:
        is_exact, saving = timed(lambda: student.save(Path(folder, "student.npz")))
        is_covered, checking = timed(
            lambda: student.certificate.is_about(en.load(Path(folder, "student.npz")))
        )
    return f"{sum(student.net.widths):,}", is_exact, is_covered, f"{saving:.1f}", f"{checking:.1f}"


def on_random_rows(m):
    """Seconds, and megabytes beyond those that the imports take."""
    generator = np.random.default_rng(0)
    shapes = [(16, 11), (16, 16), (1, 16)]
    teacher = en.Net.from_layers(
        [(generator.normal(size=s) / 4, generator.normal(size=s[0])) for s in shapes]
    )
    warm_up()
    before = peak_megabytes()
    X, y = generator.random((m, 11)), generator.normal(size=m)
    _, seconds = timed(lambda: en.deepen(teacher, X, y, eps=EPS))
    return seconds, peak_megabytes() - before


def apart(work, argument):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work, argument).result()


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def main(parts):
    names = [name for name in POINTS_TIMED if name in parts]
    needs_data = set(parts) - {"growth"}
    if needs_data - {*names, "arrays"} or (needs_data and not os.environ.get("EXACTNETS_DATA")):
        sys.exit(__doc__)
    if results := [apart(on_data, name) for name in names]:
        print_table(
            ["", *names], [[figure, *(result[figure] for result in results)] for figure in results[0]]
        )
    if "arrays" in parts:
        print_table(
            ["Wine's .npz, units", "Exact", "Covered", "Writing, s", "Comparing, s"],
            [apart(as_arrays, "wine")],
        )
    if "growth" in parts:
        costs = np.array([(*apart(on_random_rows, m), m * math.log(m)) for m in SIZES])
        print_table(
            ["Rows", "Seconds", "MB", "Growth of time", "Growth of memory", "Growth of m log m"],
            [
                [f"{m:,}", f"{cost[0]:.1f}", f"{cost[1]:.0f}", *(f"{ratio:.1f}" for ratio in cost / costs[0])]
                for m, cost in zip(SIZES, costs, strict=True)
            ],
        )


if __name__ == "__main__":
    main(sys.argv[1:] or [*POINTS_TIMED, "arrays", "growth"])
