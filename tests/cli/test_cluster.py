"""A real Dask cluster on loopback, whose workers are killed while they hold a task."""

import json
import os
import signal
import socket
from concurrent.futures import Executor
from itertools import count

import numpy as np
import pytest
from distributed import Client, LocalCluster

import exactnets as en
from exactnets import checker
from exactnets.cli.main import main
from exactnets.prover.bounding import search


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A safe query, and settings under which even so small a job is handed out."""
    monkeypatch.setattr(search, "_ALONE", 0)
    monkeypatch.setattr("exactnets.checker.doubles.tasks._TASK_NODES", 4)
    random, xs = np.random.default_rng(0), en.variables("x", 4)
    shapes = [(20, 4), (20, 20), (20, 20), (1, 20)]
    net = en.Net.from_layers([(random.normal(size=s) / 4, random.normal(size=s[0]) / 4) for s in shapes])
    net.save(tmp_path / "net.json")
    (tmp_path / "q").write_text(en.to_vnnlib(net(xs) <= en.Q("-0.65"), on=dict.fromkeys(xs, (-1, 1))))
    return str(tmp_path / "q"), str(tmp_path / "net.json")


class Deadly(Executor):
    """The first worker to take the task of this number is killed as it is about to answer."""

    def __init__(self, client, marker, fatal):
        self.executor, self.marker, self.fatal, self.numbers = (
            client.get_executor(pure=False),
            marker,
            fatal,
            count(),
        )

    def submit(self, function, /, *arguments):
        marker, is_fatal = self.marker, next(self.numbers) == self.fatal

        def task(*arguments):
            result = function(*arguments)
            if is_fatal and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return self.executor.submit(task, *arguments)


def test_a_search_and_a_check_outlive_a_worker(client, files, tmp_path):
    answer = en.verify(*files, executor=Deadly(client, tmp_path / "searching", 0))
    assert answer.verdict == en.verify(*files).verdict == "unsat"
    answer.certificate.check()
    statement = checker.check(answer.certificate.data, executor=Deadly(client, tmp_path / "checking", 1))
    assert statement == answer.certificate.statement
    assert (tmp_path / "searching").exists() and (tmp_path / "checking").exists()


def test_lp_shards_outlive_a_worker(client, tmp_path):
    x = en.variable("x")
    alone, shared = (
        en.estimate_lp(x * x, 2, on={x: (0, 1)}, samples=2**12, executor=executor)
        for executor in (None, Deadly(client, tmp_path / "killed", 2))
    )
    assert (alone.value, alone.low, alone.high) == (shared.value, shared.low, shared.high)
    assert (tmp_path / "killed").exists()


def test_the_commands_use_the_scheduler(client, files, tmp_path, capsys):
    def tasks_seen():
        return client.cluster.scheduler.n_tasks

    query, net = files
    options, saved = ["--network", net, "--scheduler", client.scheduler.address], str(tmp_path / "c")
    for command, verdict in [
        (["verify", query, "--certificate", saved], "unsat"),
        (["check", saved, "--query", query], "accepted"),
    ]:
        before = tasks_seen()
        assert main([*command, *options]) == 0 and capsys.readouterr().out.split()[0] == verdict
        assert tasks_seen() > before


def test_the_radius_uses_the_scheduler(client, files, capsys):
    random = np.random.default_rng(0)
    shapes = [(16, 20), (16, 16), (3, 16)]
    net = en.Net.from_layers([(random.normal(size=s) / 4, random.normal(size=s[0]) / 4) for s in shapes])
    net.save(files[1])
    before, options = client.cluster.scheduler.n_tasks, ["--json", "--scheduler", client.scheduler.address]
    assert main(["radius", files[1], ",".join("1" * 20), *options]) == 0
    assert en.Q(json.loads(capsys.readouterr().out)["low"]) == en.robust_radius(net, [1] * 20).value
    assert client.cluster.scheduler.n_tasks > before


def test_a_scheduler_that_does_not_answer(files, capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert (
            main(["verify", files[0], "--network", files[1], "--scheduler", address, "--timeout", "0.3"]) == 2
        )
    assert "no Dask scheduler answers" in capsys.readouterr().err
