"""Classifiers that end in Softmax, beside the same questions about their logits, in CPU seconds on one core.

EXACTNETS_DATA is the folder that holds vnn/.
"""

import os
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import exactnets as en
from exactnets.verification.networks import bind
from exactnets.verification.translation import translate

TIMEOUT = 20
INSTANCES = [
    ("acasxu", "ACASXU_run2a_2_2_batch_2000", "prop_3"),
    ("acasxu", "ACASXU_run2a_4_2_batch_2000", "prop_2"),
    ("mnist_fc", "mnist-net_256x2", "prop_0_0.03"),
    ("mnist_fc", "mnist-net_256x2", "prop_1_0.03"),
    ("verivital", "Convnet_avgpool", "Convnet_avgpool_prop_0_0.02"),
]


def timed(job, *arguments, **options):
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def compare(name, question, on_logits, on_model, domain):
    (before, plain), (after, squashed) = (
        timed(en.prove, claim, on=domain, timeout=TIMEOUT) for claim in (on_logits, on_model)
    )
    print(
        f"| {name} | {question} | {before.status} in {plain:.2f} | {after.status} in {squashed:.2f} "
        f"| {squashed / plain:.1f} |"
    )


def thresholds(name, net, domain):
    """The likeliest class at the centre keeps most of its probability. Beside it, its logit stays the largest."""
    centre = [(low + high) / 2 for low, high in domain.bounds.values()]
    model = en.Squashed(net, "softmax")
    chances = list(map(float, model(centre)))
    k = int(np.argmax(chances))
    level = en.Q(f"{0.8 * chances[k]:.2f}")
    z = net(*domain.variables)
    wins = [z[k] > other for other in z if other is not z[k]]
    compare(name, f"p[{k}] >= {float(level)}", wins, model(*domain.variables)[k] >= level, domain)


def random_net(sizes):
    random = np.random.default_rng(0)
    return en.Net.from_layers(
        (2 * random.standard_normal((b, a), "f4") / a**0.5, random.standard_normal(b, "f4") / 10)
        for a, b in pairwise(sizes)
    )


def main():
    print("| Net | Question | Logits | Softmax | Ratio |\n|---|---|---|---|---|")
    x = en.variable("x")
    # So that no row pays for imports.
    en.prove(en.Squashed(random_net([1, 64, 64, 3]), "softmax")(x)[0] >= en.Q(1, 10**6), on={x: (0, 1)})
    for sizes in ([4, 32, 32, 3], [64, 128, 128, 10], [64, 128, 128, 100]):
        net, xs = random_net(sizes), en.variables("x", sizes[0])
        domain = en.box(dict.fromkeys(xs, (en.Q("0.499"), en.Q("0.501"))))
        k, name = int(net.evaluate(np.full((1, len(xs)), 0.5)).argmax()), "-".join(map(str, sizes))
        wins = [
            [y[k] > other for other in y if other is not y[k]]
            for y in (net(*xs), en.Squashed(net, "softmax")(*xs))
        ]
        compare(name, "the class", *wins, domain)
        thresholds(name, net, domain)
    folder = Path(os.environ.get("EXACTNETS_DATA", ""), "vnn")
    for family, file, query in INSTANCES if folder.is_dir() else ():
        net, read = (
            en.load(folder / family / f"onnx/{file}.onnx"),
            en.read_vnnlib(folder / family / f"vnnlib/{query}.vnnlib"),
        )
        plain, squashed = (translate(read, bind(read, f)) for f in (net, en.Squashed(net, "softmax")))
        compare(f"{family} {query}", "the query", plain.claim, squashed.claim, plain.domain)
        thresholds(f"{family} {query}", net, plain.domain)
    if not folder.is_dir():
        print("left out: trained nets with a Softmax; set EXACTNETS_DATA to the folder that holds vnn/")

    print("\n| evaluate | Logits | Softmax | Ratio |\n|---|---|---|---|")
    for sizes, rows in (([4, 32, 32, 3], 200_000), ([784, 256, 256, 10], 10_000)):
        net, X = random_net(sizes), np.random.default_rng(1).random((rows, sizes[0]))
        net.evaluate(X, threads=1)
        plain, squashed = (timed(f.evaluate, X, threads=1)[1] for f in (net, en.Squashed(net, "softmax")))
        print(
            f"| {rows:,} rows, {'-'.join(map(str, sizes))} | {plain:.3f} | {squashed:.3f} | {squashed / plain:.1f} |"
        )


if __name__ == "__main__":
    main()
