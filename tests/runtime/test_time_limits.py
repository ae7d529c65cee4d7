"""Each call is given a task that would take minutes. CPU time is measured, so a loaded machine does not fail them."""

import gc
import io
import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress

import numba
import numpy as np
import pytest
import sympy
from flint import fmpq_poly
from matplotlib.figure import Figure

import exactnets as en
from exactnets import constructions as c
from exactnets import smooth
from exactnets.core.algebraic import real_roots
from exactnets.runtime.budget import Budget, OutOfTime
from exactnets.runtime.tasks import Timed, result_of
from exactnets.runtime.workers import Workers

x, y = en.variables("x y")
s, t = sympy.symbols("s t")
UNIT, SQUARE = {x: (0, 1)}, {x: (0, 1), y: (0, 1)}
GATE, SAW = c.gate(x, y, 40), c.gallery.sawtooth(x, 40)
LIMIT = 0.2


def logistic(steps):
    return en.recurrence(x, lambda v: 4 * v * (1 - v)).after(steps)


def wide(*widths):
    generator = np.random.default_rng(0)
    return en.Net.from_layers(
        [
            (generator.normal(size=(b, a)) / a**0.5, np.zeros(b))
            for a, b in zip(widths, widths[1:], strict=False)
        ]
    )


def trained(**limit):
    xs = en.variables("x", 30)
    return en.prove(wide(30, 200, 200, 200, 1)(*xs) <= 3, on=dict.fromkeys(xs, (-1, 1)), **limit)


CALLS = {
    "prove a product": lambda **limit: en.prove(logistic(40) <= en.Q(99, 100), on=UNIT, **limit),
    "prove by cells": lambda **limit: en.prove(abs(GATE - x * y) <= en.Q(1, 4**41), on=SQUARE, **limit),
    "prove by bounds": trained,
    "prove by roots": lambda **limit: en.prove(logistic(9) <= 1, on=UNIT, **limit),
    "equivalent": lambda **limit: en.equivalent(SAW, SAW.subs({x: 1 - x}), on=UNIT, **limit),
    "maximize": lambda **limit: en.maximize(logistic(9) - x, on=UNIT, **limit),
    "minimize": lambda **limit: en.minimize(en.sin(10**6 * x * y) + x, on=SQUARE, **limit),
    "integrate": lambda **limit: en.integrate(logistic(40), on=UNIT, **limit),
    "lp_norm": lambda **limit: en.lp_norm(1 + x + y + x * y, 900, on=SQUARE, **limit),
    "lipschitz": lambda **limit: en.lipschitz(GATE, on=SQUARE, **limit),
    "is_monotone": lambda **limit: en.is_monotone(SAW + 2**41 * x, on=UNIT, **limit),
    "is_convex": lambda **limit: en.is_convex(GATE, on=SQUARE, **limit),
    "activation_cells": lambda **limit: en.activation_cells(wide(2, 900, 900, 1), **limit),
    "breakpoints": lambda **limit: en.breakpoints(SAW, on=UNIT, **limit),
    "architecture": lambda **limit: en.architecture(GATE + x, on=SQUARE, **limit),
    "plot": lambda **limit: en.plot([SAW] * 9, on=UNIT, ax=Figure().subplots(), **limit),
    "plot_regions": lambda **limit: en.plot_regions(GATE, on=SQUARE, ax=Figure().subplots(), **limit),
    "taylor_net": lambda **limit: c.taylor_net(sympy.exp(s * t), [s, t], n=30, degree=3, **limit),
    "radial_net": lambda **limit: smooth.radial_net(sympy.exp(t), 3, d=300, n=1000, **limit),
    "relu_radial_net": lambda **limit: smooth.relu_radial_net(sympy.exp(t), 3, d=300, n=1000, **limit),
    "deepen": lambda **limit: en.deepen(
        wide(10, 32, 1), X := np.random.default_rng(0).random((200_000, 10)), X[:, 0], eps=en.Q(1, 9), **limit
    ),
}


@pytest.fixture(autouse=True)
def small_heap():
    """Collecting what thousands of earlier tests left takes longer than a limit, and is no part of a call."""
    gc.freeze()
    yield
    gc.unfreeze()


def seconds_taken(call):
    start = time.thread_time()
    with suppress(en.Undecided):
        call(timeout=LIMIT)
    return time.thread_time() - start


@pytest.mark.parametrize("name", CALLS)
def test_every_call_keeps_its_limit_on_any_thread(name):
    seconds_taken(CALLS[name])  # Imports are let finish.
    assert seconds_taken(CALLS[name]) < LIMIT + 1
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(seconds_taken, CALLS[name]).result() < LIMIT + 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_long_call_into_flint_is_stopped_and_a_finished_one_is_right():
    start = time.process_time()
    with pytest.raises(OutOfTime), Budget(0.3):
        real_roots(fmpq_poly([pow(3, k, 2**61 - 1) - 2**60 for k in range(6000)]))
    assert time.process_time() - start < 1 and not multiprocessing.active_children()
    poly = fmpq_poly([-2, 0, 1]) * fmpq_poly([-1, *[0] * 59, 1])
    with Budget(60):
        low, minus_one, one, high = real_roots(poly)
    assert low < minus_one == -one == -1 < high and low * low == high * high == 2
    assert en.integrate((x + y) ** 70, on=SQUARE) == en.Q(2**72 - 2, 71 * 72)


def spin():
    while True:
        with suppress(Exception):
            sum(range(1000))


@pytest.mark.parametrize("pool", [Workers, ThreadPoolExecutor])
def test_a_task_that_never_ticks_is_stopped(pool):
    with pool(1) as executor, pytest.raises(OutOfTime):
        Timed(executor, Budget(0.05)).submit(spin).result(30)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_no_interruption_is_spent_where_python_would_discard_it():
    def linger(*_):
        end = time.monotonic() + 0.2
        while time.monotonic() < end:
            pass

    with pytest.raises(OutOfTime), Budget(0.01):
        gc.callbacks.append(linger)
        try:
            gc.collect()
            type("Slow", (), {"__del__": lambda self: linger()})()
        finally:
            gc.callbacks.remove(linger)
        spin()


def test_a_worker_forgets_the_limit_of_the_call_that_started_it():
    with Workers(1) as workers:
        with suppress(OutOfTime), Budget(0.01):
            workers.submit(abs, 1)
        assert Timed(workers, Budget(60)).submit(time.sleep, 0.4).result() is None


def test_a_cancelled_task_is_not_waited_for():
    (future := Future()).cancel()
    with pytest.raises(CancelledError):
        result_of(future, Budget(30))


def test_the_sooner_limit_holds_and_the_timer_is_given_back():
    with pytest.raises(OutOfTime, match="limit of 0.05 s"), Budget(0.05), Budget(60):
        pow(7, 10**9)
    with Budget(60):
        with pytest.raises(OutOfTime, match="limit of 0.05 s"), Budget(0.05):
            spin()
        time.sleep(0.3)
    assert signal.getsignal(signal.SIGALRM) is signal.SIG_DFL and not any(
        signal.getitimer(signal.ITIMER_REAL)
    )


def test_progress_shows_on_a_terminal_and_is_cleared(monkeypatch):
    monkeypatch.setattr("exactnets.runtime.clock._QUIET_SECONDS", 0)
    monkeypatch.setattr(
        sys, "stderr", terminal := type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    )
    with Budget(60) as budget:
        budget.activity = "resting"
        time.sleep(0.2)
    assert "resting: 0 of 60 s" in terminal.getvalue() and terminal.getvalue().endswith("\r\033[K")


def test_ctrl_c_stops_a_search():
    script = """
import signal, threading, exactnets as en
from exactnets import constructions as c
signal.signal(signal.SIGINT, signal.default_int_handler)
x, y = en.variables("x y")
claim, prove = abs(c.gate(x, y, 2000) - x * y) <= en.Q(1, 4**2001), en.prove
threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
prove(claim, on={x: (0, 1), y: (0, 1)}, timeout=600)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert run.stderr.splitlines()[-1] == "KeyboardInterrupt"


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_limit_does_not_spoil_numba():
    """An exception in the middle of a compilation would make the later ones fail."""

    def total(values):
        return np.abs(values - values.mean()).sum()

    compiled = numba.njit(total)
    for limit in (0.01, 0.1, 0.2, 0.4):
        with suppress(OutOfTime), Budget(limit):
            compiled(np.arange(3.0))
    assert compiled(np.arange(3.0)) == 2
