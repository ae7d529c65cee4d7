"""Deepening on white wine and MNIST 0/1, beside the teachers' own times, and its growth with the rows.

    EXACTNETS_DATA=FOLDER python benchmarks/deepen.py [wine] [mnist] [cnn] [digits] [arrays] [growth]

`cnn` is a convolutional classifier of MNIST 0/1 in PyTorch, and `digits` scikit-learn's MLP on its ten digits.
Each case runs in a process of its own, so that the peak memory is its own, imports and training included.
"""

import math
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import exactnets as en
from exactnets import constructions as c

EPS = en.Q(1, 1000)
PARTS = ("wine", "mnist", "cnn", "digits", "arrays", "growth")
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
    rows = X.astype(np.float32 if feed.type == "tensor(float)" else float)
    return np.concatenate([session.run(None, {feed.name: part})[0] for part in np.array_split(rows, 50)])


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
        size, exported = path.stat().st_size, np.abs(in_onnxruntime(path, X[train])[:, 0] - y[train]).max()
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


def cnn():
    """The images, their classes, how many to train on, and a function that gives the trained teacher."""
    import torch
    from torch import nn

    table = en.read_table(Path(os.environ["EXACTNETS_DATA"], "mnist01.npz"), target="y")
    order, m = np.random.default_rng(0).permutation(len(table)), 221
    X, y = (table.X[order] / 255).astype(np.float32).reshape(-1, 1, 28, 28), table.y[order].astype(int)

    def stage(before, after):
        return nn.Conv2d(before, after, 3), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)

    torch.manual_seed(0)
    torch.set_num_threads(1)
    module = nn.Sequential(*stage(1, 8), *stage(8, 16), nn.Flatten(), nn.Linear(400, 2), nn.LogSoftmax(1))
    optimizer = torch.optim.Adam(module.parameters(), 3e-3)
    en.from_torch(nn.Linear(1, 1))  # PyTorch's exporter is imported before the clock starts.

    def train():
        for _ in range(40):
            optimizer.zero_grad()
            nn.functional.nll_loss(module(torch.tensor(X[:m])), torch.tensor(y[:m])).backward()
            optimizer.step()
        return module.eval()

    return X, y, m, train


def digits():
    """The same. The teacher is stopped early, so that it gets some of its own rows wrong."""
    from sklearn.datasets import load_digits
    from sklearn.neural_network import MLPClassifier

    X, y = load_digits(return_X_y=True)
    mlp = MLPClassifier(hidden_layer_sizes=(64, 64), max_iter=15, random_state=0)
    return X, y, 1200, lambda: mlp.fit(X[:1200], y[:1200])


def on_classes(case):
    warnings.simplefilter("ignore")
    X, y, m, train = case()
    model, training = timed(train)
    warm_up()
    student, deepening = timed(lambda: en.deepen(model, X[:m], y[:m], eps=EPS))
    _, checking = timed(student.certificate.check)
    rows, classes = X.reshape(len(X), -1), np.array(student.classes)

    def wrong(outputs):
        misses = classes[outputs.argmax(1)] != y
        return f"{misses[:m].sum()}, {misses[m:].sum()}"

    def command(*words):
        run = [sys.executable, "-m", "exactnets", *map(str, words)]
        return timed(lambda: subprocess.run(run, check=True, stdout=subprocess.PIPE))[1]

    with tempfile.TemporaryDirectory() as folder:
        teacher, table, path = (Path(folder, name) for name in ("teacher.onnx", "rows.npz", "student.onnx"))
        _, saving = timed(lambda: student.save(path))
        given = en.Squashed(student.teacher, student.heads) if student.heads else student.teacher
        given.save(teacher, shape=student.shape)
        np.savez(table, X=X[:m], y=y[:m])
        whole = command("deepen", teacher, table, "--target", "y", "--eps", EPS, "-o", path)
        confirming = command("check", path.with_suffix(".cert"), "--network", path)
        size, exported = path.stat().st_size, in_onnxruntime(path, X)
    taught, learnt = (net.evaluate(rows) for net in (student.teacher, student.net))
    return {
        "Inputs, outputs": f"{student.net.n_inputs}, {student.net.n_outputs}",
        "Training rows, test rows": f"{m:,}, {len(X) - m:,}",
        "tau, C*": f"2^{math.log2(student.tau):g}, 2^{math.log2(student.c_star):g}",
        "Bound on the L^2 distance": f"{float(student.bound):.1e}",
        "Wrong classes in training and test, teacher": wrong(taught),
        "The same, student": wrong(learnt),
        "The same, the command's file in onnxruntime": wrong(exported),
        "Test rows where the logits differ by over 1e-6": (abs(taught - learnt)[m:].max(1) > 1e-6).sum(),
        "Training the teacher, s": f"{training:.2f}",
        "Reading it, deepening and certifying, s": f"{deepening:.2f}",
        "Deepening / training": f"{deepening / training:.2f}",
        "Checking again, s": f"{checking:.2f}",
        "Writing and trying the ONNX file, s": f"{saving:.2f}",
        "`exactnets deepen`, s": f"{whole:.2f}",
        "`exactnets check --network`, s": f"{confirming:.2f}",
        "ONNX file, MB": f"{size / 1e6:.2f}",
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
    if set(parts) - set(PARTS):
        sys.exit(__doc__)
    if not os.environ.get("EXACTNETS_DATA") and (
        wanting := [p for p in parts if p not in ("digits", "growth")]
    ):
        print(f"left out: {', '.join(wanting)}; set EXACTNETS_DATA to the folder of the data sets")
        parts = set(parts) - set(wanting)
    if "cnn" in parts and not find_spec("torch"):
        print("left out: cnn; pip install '.[torch]'")
        parts = set(parts) - {"cnn"}
    for work, cases in [
        (on_data, {name: name for name in POINTS_TIMED}),
        (on_classes, {"cnn": cnn, "digits": digits}),
    ]:
        if results := {name: apart(work, case) for name, case in cases.items() if name in parts}:
            columns = list(results.values())
            print_table(
                ["", *results], [[figure, *(own[figure] for own in columns)] for figure in columns[0]]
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
    main(sys.argv[1:] or PARTS)
