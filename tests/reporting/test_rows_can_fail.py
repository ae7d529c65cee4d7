"""Each bundled row that has no certificate fails when what it is about is broken."""

import runpy
import sys
from dataclasses import replace
from functools import cache

import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets import smooth
from exactnets.experiments import lemma2, radial, rates
from exactnets.reporting import scripts
from exactnets.reporting.rows import collector
from exactnets.smooth import bounds, relu

Q = en.Q
PROOFS = scripts.bundled()[0].parent


def spoiled(owner, name, change):
    """The function or method, with its result changed."""
    original = getattr(owner, name)
    return owner, name, lambda *arguments, **options: change(original(*arguments, **options))


def called(owner, name, **forced):
    """The function, with some options overruled."""
    original = getattr(owner, name)
    return owner, name, lambda *arguments, **options: original(*arguments, **options | forced)


def miscounted(owner, name, change):
    original = getattr(owner, name)
    return (
        owner,
        name,
        property(lambda self: change((getattr(original, "fget", None) or original.func)(self))),
    )


def off(net, by=5):
    xs = en.variables("x", net.n_inputs)
    return en.Net.from_expr(net(xs) + by, xs)


def deeper(net):
    return c.pad(net, net.depth + 50)


measure = cache(lambda target, m, original=rates.measure: original(target, m, [0, 0]))


def measured(change):
    return rates, "measure", lambda target, m, seed: (found := measure(target, m)) | change(found)


def witnessed(owner):
    """The net's own output is wrong, though its design is right."""
    return owner, "witness", lambda value, *rest, real=owner.witness: real(lambda x: value(x) + 1, *rest)


RATES = ["Theorem 3: (15)", "Theorem 4: (17)", "Theorem 5: (19)", "Corollary 1"]
BREAKS = [
    ("lemma1.py", called(c, "shallow_interpolant", margin=1), ["Lemma 1: another margin"]),
    ("theorem6.py", spoiled(en, "deepen", lambda s: replace(s, net=deeper(s.net))), ["Theorem 6: depth"]),
    ("proposition1.py", called(c, "thin_interpolant", norm=100), ["Proposition 1: norm"]),
    ("proposition1.py", called(c, "cn_net", tau=Q(1, 100)), ["CN net: L1"]),
    ("gallery/sizes.py", spoiled(c.gallery, "mult", lambda f: 2 * f), ["Mult_m: depth"]),
    ("phi.py", called(c, "Phi", printed=False), ["(36): at most"]),
    ("statistical.py", spoiled(lemma2, "spike_interpolant", off), ["Lemma 2"]),
    ("statistical.py", measured(lambda found: {"student": 1e9}), RATES),
    ("statistical.py", measured(lambda found: {"student at most": 1e9 * found["student"]}), RATES),
    ("statistical.py", measured(lambda found: {"student at most": 0.02}), RATES),
    ("statistical.py", measured(lambda found: {"misfit": 0.1}), RATES),
    ("statistical.py", measured(lambda found: {"widths": (10**6, 1)}), ["Corollary 1"]),
    ("errata/01_support_volume.py", called(c, "spike_interpolant", tau=Q(1, 64)), ["Erratum 1: counter"]),
    ("errata/01_support_volume.py", spoiled(c, "trapezoid", lambda f: f / 4), ["Erratum 1: repair, pre"]),
    ("errata/02_gate_scale.py", called(c, "product_student", steps=9), ["Erratum 2: counter"]),
    (
        "errata/03_label_size.py",
        spoiled(c, "product_student", off),
        ["Erratum 3: counter", "Erratum 3: repair, (C*"],
    ),
    ("errata/04_nodes.py", called(c, "Phi", printed=False), ["Erratum 4: counter"]),
    ("errata/05_sign.py", called(c, "signed_cones", printed=False), ["Erratum 5: counter"]),
    ("errata/05_sign.py", called(c, "signed_cones", printed=True), ["Erratum 5: repair"]),
    ("errata/06_separation.py", spoiled(c, "separation_radius", lambda q: q / 2), ["Erratum 6: counter"]),
    (
        "errata/06_separation.py",
        spoiled(c, "separation_radius", lambda q: 2 * q),
        ["Erratum 6: repair, sqrt"],
    ),
    ("errata/07_equal_inputs.py", spoiled(c, "shallow_interpolant", off), ["Erratum 7: counter"]),
    (
        "errata/08_input_width.py",
        miscounted(en.Net, "n_nonzero", lambda count: count - 1),
        ["Erratum 8: counter", "Erratum 8: repair"],
    ),
    ("errata/09_smooth_norm.py", called(c, "Phi", steps=4), ["Erratum 9: counter"]),
    ("errata/10_final_bound.py", called(c, "product_student", tau=Q(1, 512)), ["Remark 10: the constant"]),
    ("errata/10_final_bound.py", spoiled(c, "product_student", off), ["Remark 10: the bound"]),
    ("errata/11_sup_norm.py", spoiled(c, "spike", lambda f: f / 2), ["Remark 11: bumps overlap"]),
    ("errata/12_unbounded_minimiser.py", spoiled(en, "relu", lambda f: f + 1), ["Erratum 12: counter"]),
    ("errata/12_unbounded_minimiser.py", (en, "clamp", lambda z, *_: z), ["Erratum 12: repair, truncate"]),
    (
        "errata/13_cn_overlap.py",
        spoiled(c, "cn_net", lambda net: off(net, -1)),
        ["Remark 13: CN misses", "Remark 13: CN fits"],
    ),
    (
        "errata/14_parameter_counts.py",
        miscounted(en.Net, "n_parameters", lambda count: count // 1000),
        ["Erratum 14: counter", "Erratum 14: repair"],
    ),
    (
        "radial/definitions.py",
        miscounted(smooth.TreeNet, "n_parameters", lambda k: k + 1),
        ["Definition 1"],
    ),
    (
        "radial/definitions.py",
        spoiled(smooth.Profile, "_joined", lambda constant: constant / 2),
        ["Definition 2"],
    ),
    (
        "radial/definitions.py",
        (smooth, "ACTIVATIONS", {"": replace(smooth.ACTIVATIONS["tanh"], ball=lambda t: 0 * t + 1)}),
        ["Assumptions"],
    ),
    (
        "radial/definitions.py",
        spoiled(smooth.Profile, "coefficients", lambda found: [2 * u for u in found]),
        ["Lemma 1"],
    ),
    (
        "radial/theorems.py",
        [witnessed(bounds), witnessed(relu), spoiled(radial, "risk", lambda risk: 1e9 * risk)],
        ["Theorem 2: (8), larger", "Theorem 3: (10)", "ReLU analogue: error"],
    ),
    (
        "gallery/sawtooth.py",
        spoiled(c.gallery, "sawtooth", lambda f: en.minimum(f, Q(1, 2))),
        ["Sawtooth: 2^k linear"],
    ),
]


class Enough(BaseException):
    pass


@pytest.mark.parametrize(("script", "patches", "names"), BREAKS, ids=[names[0] for *_, names in BREAKS])
def test_a_broken_construction_fails_its_row(monkeypatch, script, patches, names):
    verdicts = {}

    def collect(row):
        verdicts.update({name: row.verdict for name in names if row.name.startswith(name)})
        if len(verdicts) == len(names):
            raise Enough

    # The rows with certificates are not in question, and take most of the time.
    trivial = en.prove(en.variable("x") <= 1, on=[en.variable("x") <= 0])
    if "errata" not in script:
        monkeypatch.setattr(en, "prove", lambda *_, **__: Proved(**vars(trivial)))
        monkeypatch.setattr(smooth, "prove_error", en.prove)
    for patch in patches if isinstance(patches, list) else [patches]:
        monkeypatch.setattr(*patch)
    monkeypatch.syspath_prepend(PROOFS)
    token = collector.set(collect)
    try:
        with pytest.raises(Enough):
            runpy.run_path(str(PROOFS / script), run_name="__main__")
    finally:
        collector.reset(token)
        for path in PROOFS.glob("*.py"):
            sys.modules.pop(path.stem, None)
    assert set(verdicts.values()) <= {"failed", "refuted"}


class Proved(en.Result):
    def at(self, values):
        return self
