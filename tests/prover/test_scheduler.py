"""Turns are counted in work, so neither the clock nor the workers change an answer."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import exactnets as en
from exactnets import constructions as c
from exactnets.checker import Rejected
from exactnets.prover.bounding import search, turns
from exactnets.prover.outcomes import Counterexample, GaveUp, Why
from exactnets.prover.scheduler import Tactic, share_out, within
from exactnets.runtime.budget import SECOND, Budget
from exactnets.runtime.workers import Workers

x, y, z = en.variables("x y z")
n = en.size("n")


def toil(name, seconds, outcome=None, **options):
    """A tactic that notes in its goal how much work it has done."""

    def run(done, budget):
        for step in range(1, round(100 * seconds) + 1):
            budget.tick(SECOND / 100)
            done[name] = step / 100
        return name if outcome is None else outcome

    return Tactic(name, run, **{"wait": 0} | options)


def test_followers_get_their_shares_and_are_resumed():
    done = {}
    tactics = [toil("a", 99), toil("b", 1, share=1 / 4), toil("c", 9, share=0), toil("d", 9, wait=2 * SECOND)]
    assert share_out(tactics, done, Budget(60)) == "b"
    assert done == pytest.approx({"a": 4, "b": 1, "d": 2 / 16}, abs=0.1)  # A turn of b is 0.08 for a.


def test_the_lead_passes_on():
    done, failure = {}, GaveUp(Why.OPEN, "stuck")
    tactics = [toil("a", 1, failure), toil("b", 9, share=0, lead=SECOND), toil("c", 9, share=0, most=SECOND)]
    assert share_out([*tactics, toil("d", 2, share=0)], done, Budget(60)) == "d"
    assert done == pytest.approx({"a": 1, "b": 1, "c": 1, "d": 2}, abs=0.05)


def test_a_tactic_that_schedules_others_keeps_to_its_share():
    done = {}
    nested = Tactic(
        "n", lambda done, budget: share_out([toil("b", 9), toil("c", 9, share=1)], done, budget), 1, 0
    )
    assert share_out([toil("a", 2), nested], done, Budget(60)) == "a"
    assert done == pytest.approx({"a": 2, "b": 1, "c": 1}, abs=0.05)


def test_outcomes_are_typed():
    def raising(error):
        def run(goal, budget):
            raise error

        return Tactic("raising", run)

    found, budget = Counterexample({}), Budget(60)
    assert share_out([raising(found)], None, budget) is found
    nothing = toil("a", 0, GaveUp(Why.NOTHING, "no luck"))
    assert share_out([nothing, raising(Rejected("big"))], {}, budget) == GaveUp(Why.TOO_LARGE, "big")
    assert within(SECOND, lambda: toil("a", 2).run({}, budget), budget).why is Why.SPENT
    with pytest.raises(TypeError, match="must say why"):
        share_out([Tactic("idling", lambda goal, budget: None)], None, budget)


def test_losers_are_unwound_and_a_timeout_keeps_what_was_learnt():
    unwound = []

    def endless(goal, budget):
        try:
            while True:
                budget.tick()
        finally:
            unwound.append(True)

    assert share_out([Tactic("spinning", endless), toil("a", 0.01)], {}, Budget(60)) == "a" and unwound
    stuck = toil("a", 0, GaveUp(Why.OPEN, "stuck"))
    assert share_out([stuck, Tactic("spinning", endless)], {}, Budget(0.05)) == GaveUp(
        Why.TIME, "the time limit of 0.05 s ran out while spinning; stuck"
    )


def test_time_is_said_to_run_out_only_when_it_has(monkeypatch):
    looks = itertools.count()  # A clock that moves when it is read is the same on every machine.
    for module in ("budget", "clock"):
        monkeypatch.setattr(f"exactnets.runtime.{module}.monotonic", lambda: next(looks))
    claim = en.recurrence((0, 1), lambda a, b: (b, a + b)).after(n)[0] != 4 * 10**6
    whole = en.prove(claim, timeout=10**9)
    cut = en.prove(claim, timeout=(limit := 0.9 * whole.seconds))
    assert whole.gave_up.why is not Why.TIME and "time limit" not in whole.reason
    assert cut.gave_up.why is Why.TIME and cut.seconds >= limit
    assert "the step of the induction on n" in cut.reason

    claim, square = abs(c.gate(x, y, 40) - x * y) <= en.Q(1, 4**41), {x: (0, 1), y: (0, 1)}
    cut = en.prove(claim, on=square, timeout=1000)
    assert cut.gave_up.why is Why.TIME and cut.seconds >= 1000


def trained(slack):
    generator, xs = np.random.default_rng(5), en.variables("x", 4)
    layers = [
        (np.float32(generator.normal(size=(b, a)) / a**0.5), np.float32(generator.normal(size=b) / 4))
        for a, b in itertools.pairwise((4, 20, 20, 1))
    ]
    net = en.Net.from_layers(layers)
    top = net.evaluate(generator.uniform(-1.3, 1.3, (20000, 4)).clip(-1, 1)).max()
    return net(*xs) <= Fraction(top + slack), dict.fromkeys(xs, (-1, 1))


def answer(claim, on, **options):
    result = en.prove(claim, on=on, timeout=10**9, **options)
    assert result.status != "unknown"
    return result.certificate.data if result else result.counterexample


@pytest.mark.parametrize(
    "make",
    [
        lambda: trained(0.02),
        lambda: trained(-0.001),
        lambda: (x * y + y * z + z * x <= x * x + y * y + z * z, None),
        lambda: (en.maximum(*(xs := en.variables("x", 6))) >= xs[3], None),
        lambda: (c.square(x, n) - x * x <= en.Q(1, 5), {x: (0, 1)}),
    ],
)
def test_an_erratic_clock_changes_nothing(make, monkeypatch):
    claim, on = make()
    steady, generator = answer(claim, on), random.Random(0)
    times = itertools.accumulate(generator.choice([0, 0, 0.01, 30]) for _ in itertools.count())
    for module in ("time", "exactnets.runtime.budget", "exactnets.runtime.clock"):
        monkeypatch.setattr(f"{module}.monotonic", times.__next__)
    assert answer(claim, on) == steady


@pytest.mark.parametrize("halve_up_to", [16, 0], ids=["inputs", "relus"])
def test_workers_change_nothing(halve_up_to, monkeypatch):
    monkeypatch.setattr(turns, "_NEVER_HALVE", halve_up_to)
    monkeypatch.setattr(search, "_ALONE", 0)
    monkeypatch.setattr(search, "_SHORT_TASK", 1)
    claim, on = trained(0.02)
    alone = answer(claim, on)
    assert len(alone["theorems"][0]["proof"]["steps"][0][0][3]) > 20
    for executor in (Workers(2), ThreadPoolExecutor(3)):
        with executor:
            assert answer(claim, on, executor=executor) == alone
