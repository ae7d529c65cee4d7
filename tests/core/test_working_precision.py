from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from time import sleep

from flint import arb, ctx

import exactnets as en
from exactnets.core.precision import give_way, working_precision


def test_threads_keep_their_own_precision():
    def work(bits):
        seen = set()
        with working_precision(bits + 1), working_precision(bits):
            for _ in range(10):
                sleep(0.001)
                seen.add(ctx.prec)
                give_way()
                seen.add(ctx.prec)
        return seen

    before = ctx.prec
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, (20, 200, 2000))) == [{20}, {200}, {2000}]
    assert ctx.prec == before


def test_a_long_block_lets_others_work():
    started, done = Event(), Event()

    def hold():
        with working_precision(10):
            started.set()
            for _ in range(10_000):
                if done.wait(0.001):
                    return True
                give_way()
        return False

    with ThreadPoolExecutor(1) as pool:
        holder = pool.submit(hold)
        started.wait()
        with working_precision(500):
            assert arb.pi().rel_accuracy_bits() > 490
        done.set()
        assert holder.result()


def test_the_users_own_settings_neither_matter_nor_change(monkeypatch):
    x = en.variable("x")
    expected = en.integrate(en.exp(x), on={x: (0, 1)})
    monkeypatch.setattr(ctx, "prec", 8)
    monkeypatch.setattr(ctx, "cap", 2)
    assert en.integrate(en.exp(x), on={x: (0, 1)}) == expected
    assert (ctx.prec, ctx.cap) == (8, 2)


def test_precision_is_set_in_one_place():
    sources = {path: path.read_text(encoding="utf-8") for path in Path(en.__file__).parent.rglob("*.py")}
    setters = [
        p.name for p, text in sources.items() if any(w in text for w in ("workprec", "workdps", "ctx.prec"))
    ]
    assert setters == ["precision.py"]
