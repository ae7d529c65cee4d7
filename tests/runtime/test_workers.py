import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, wait

import pytest

from exactnets.runtime.workers import Workers, local_workers


def test_processes_start_on_demand_and_are_reused():
    before = set(multiprocessing.active_children())
    with Workers(2) as workers:
        assert set(multiprocessing.active_children()) == before
        assert list(workers.map(pow, range(50), [2] * 50)) == [n * n for n in range(50)]
        started = set(multiprocessing.active_children()) - before
        with pytest.raises(ZeroDivisionError):
            workers.submit(divmod, 1, 0).result()
        workers.drop_leftovers()
        assert len(started) == 2 and workers.submit(os.getpid).result() in {child.pid for child in started}
    assert set(multiprocessing.active_children()) == before


def test_leftover_tasks_are_stopped():
    with Workers(2) as workers:
        futures = [workers.submit(time.sleep, 3600) for _ in range(4)]
        assert not wait(futures, 0.2).done
        workers.drop_leftovers()
        assert all(future.cancelled() or isinstance(future.exception(), BrokenExecutor) for future in futures)
        assert workers.submit(abs, -1).result() == 1


def test_a_dead_worker_is_an_error_and_is_replaced():
    with Workers(1) as workers:
        with pytest.raises(BrokenExecutor):
            workers.submit(os._exit, 1).result()
        workers.drop_leftovers()
        assert workers.submit(abs, -1).result() == 1


def test_the_number_of_workers():
    with local_workers(1) as alone:
        assert alone is None
    with pytest.raises(ValueError, match="at least 1"):
        local_workers(0)


@pytest.mark.parametrize("stop, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_busy_workers_end_with_their_parent(stop, number):
    script = """
import os, signal, time
from exactnets.runtime.workers import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with Workers(2) as workers:
        while len(set(f.result() for f in [workers.submit(os.getpid) for _ in range(9)])) < 2:
            pass
        futures = [workers.submit(time.sleep, 100) for _ in range(2)]
        print("busy", flush=True)
        futures[0].result()
except KeyboardInterrupt:
    pass
"""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=pipe, stderr=pipe, start_new_session=True
    ) as run:
        assert run.stdout.readline() == b"busy\n"
        stop(run.pid, number)
        # The workers hold the same pipes, so these close only when every process has ended.
        assert run.communicate(timeout=30) == (b"", b"")
