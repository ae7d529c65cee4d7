"""The cost of holding a net, beside an earlier commit, as a Markdown table.

    python benchmarks/foundations.py [--patience SECONDS] [COMMIT]

The commit is release 0.1.0 unless given. Each measurement has a process of its own, and the clock starts after the
imports. The MNIST row needs EXACTNETS_DATA.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import timeit
from itertools import pairwise
from pathlib import Path

import numpy as np

import exactnets as en
from exactnets import constructions as c

RELEASE, PATIENCE = "d64a1fb", 90
HERE = Path(__file__).resolve().parent


def certified(path):
    """Load a net, prove that its first output stays below 100 near 0, save the proof, and check the file."""
    net, target = en.load(path), Path(path).with_suffix(".cert")
    xs = en.variables("x", net.n_inputs)
    result = en.prove(net(*xs)[0] <= 100, on=dict.fromkeys(xs, (0, en.Q(1, 1000))), timeout=PATIENCE)
    result.certificate.save(target)
    en.Certificate.load(target).check()
    return target.stat().st_size


def proving(path):
    certified(Path(path).with_name("first.onnx"))
    sizes = []
    seconds = timeit.timeit(lambda: sizes.append(certified(path)), number=1)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return {"s": seconds, "MB at the peak": peak / 1e3, "MB of certificate": sizes[0] / 1e6}


def evaluating(net, n_rows):
    X = np.random.default_rng(0).random((n_rows, net.n_inputs))
    net.evaluate(X[:1])
    first = timeit.timeit(lambda: net.evaluate(X), number=1)
    again = timeit.repeat(lambda: net.evaluate(X), number=1, repeat=7) if first < 1 else []
    return {"us a row": 1e6 * min([first, *again]) / n_rows}


def product(n_factors):
    xs = en.variables("x", n_factors)
    return evaluating(en.Net.from_expr(c.product(xs, en.Q(1, 1000)), xs), 200)


def tame(depth):
    random = np.random.default_rng(0)
    sizes = pairwise([10, *[20] * depth, 1])
    layers = [(random.normal(0, a**-0.5, (b, a)), random.normal(0, 0.1, b)) for a, b in sizes]
    return evaluating(en.Net.from_layers(layers), 1000)


def deepening(name):
    from deepen import EPS, data_set, warm_up

    X, y, m, model = data_set(name)
    model.fit(X[:m].astype(float), y[:m])
    warm_up()
    return {"s": timeit.timeit(lambda: en.deepen(model, X[:m], y[:m], eps=EPS), number=1)}


def cases(folder):
    from formats import perceptron

    perceptron(folder / "first.onnx", [100, 100, 100, 2])
    nets = [
        ("a million float32 weights (4.0 MB)", [784, 700, 640, 10], {}),
        ("30 million weights, 1% not zero", [3000, 4000, 4500, 10], {"share": 0.01}),
        *(
            (
                f"{count} residual blocks{note}",
                [32] * (2 * count + 1),
                {"skips": True, "branch": count**-power},
            )
            # Unscaled, the outputs of 100 blocks pass 10^7. Only the last pair is easy enough for intervals.
            for power, note in [(0, ""), (0.5, ", branches over √blocks"), (1, ", branches over blocks")]
            for count in (10, 100)
        ),
    ]
    for name, sizes, options in nets:
        yield f"Load, prove, check: {name}", proving, str(perceptron(folder / "net.onnx", sizes, **options))
    for size in (10, 100):
        yield f"`evaluate`, product of {size} factors", product, size
    for size in (10, 100):
        yield f"`evaluate`, tame net of depth {size}", tame, size
    if os.environ.get("EXACTNETS_DATA"):
        yield "`deepen`, MNIST 0/1", deepening, "mnist"


def measured(tree, job, argument, patience):
    code = f"import json, foundations; print(json.dumps(foundations.{job.__name__}({argument!r})))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tree, HERE)))}
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code], env=environment, capture_output=True, timeout=patience
        )
    except subprocess.TimeoutExpired:
        return f"over {patience} s"
    return done.stderr.decode().splitlines()[-1][:70] if done.returncode else json.loads(done.stdout)


def main(commit, patience):
    with tempfile.TemporaryDirectory() as name:
        if subprocess.call(["git", "archive", "-o", f"{name}/old.zip", commit], cwd=HERE.parent):
            print(f"left out: everything; it needs a clone with the commit {commit} (git fetch --unshallow)")
            return
        shutil.unpack_archive(f"{name}/old.zip", name)
        print(f"| Work | Unit | Now | {commit} | Gain |\n|---|---|---|---|---|")
        for work, job, argument in cases(Path(name)):
            now, then = (
                measured(HERE.parent, job, argument, PATIENCE),
                measured(name, job, argument, patience),
            )
            if isinstance(now, str):
                sys.exit(f"{work}: {now}")
            for unit, value in now.items():
                old = (
                    f"{then} |" if isinstance(then, str) else f"{then[unit]:,.2f} | {then[unit] / value:.1f}x"
                )
                print(f"| {work} | {unit} | {value:,.2f} | {old} |", flush=True)
    if not os.environ.get("EXACTNETS_DATA"):
        print("left out: MNIST 0/1; set EXACTNETS_DATA to the folder that holds mnist01.npz")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("commit", nargs="?", default=RELEASE)
    parser.add_argument(
        "--patience", type=int, default=PATIENCE, help="seconds for each of the commit's rows"
    )
    main(**vars(parser.parse_args()))
