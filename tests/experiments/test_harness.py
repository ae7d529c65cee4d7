import dataclasses
import json
import math

import numpy as np
import pytest

from exactnets.experiments.harness import run_experiment, run_plan
from exactnets.experiments.plans import Plan, Report, Settings


def squares(calls, *, stop_at=None, **fields):
    def run(trial):
        if trial["n"] == stop_at:
            raise KeyboardInterrupt
        calls.append(trial["n"])
        return {"square": np.int64(trial["n"]) ** 2, "odd": (math.nan, np.ones(1))}

    def report(records):
        return Report(tables={"Squares": records}, figures={"line": lambda f: f.subplots().plot([0, 1])})

    return Plan(trials=[{"n": n} for n in range(4)], run=run, report=report, **fields)


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one_does(tmp_path):
    calls = []
    with pytest.raises(KeyboardInterrupt):
        run_plan("squares", squares(calls, stop_at=2), Settings(), output=tmp_path / "a")
    resumed = run_plan("squares", squares(calls), Settings(), output=tmp_path / "a")
    assert calls == [0, 1, 2, 3]
    assert resumed["trials"] == run_plan("squares", squares([]), Settings(), output=tmp_path / "b")["trials"]
    assert resumed["trials"][3] == {"n": 3, "square": 9, "odd": [None, [1.0]]}


def test_every_file_is_labelled_with_its_preset(tmp_path):
    results = run_plan("squares", squares([]), Settings(preset="quick", seed=7), output=tmp_path)
    folder = tmp_path / "squares-quick-seed7"
    assert json.loads((folder / "results.json").read_text()) == results
    assert [json.loads(path.read_text())["preset"] for path in folder.rglob("*.json")] == ["quick"] * 5
    assert (folder / "line.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    mine = tmp_path / "squares-default-seed0" / "results.json"
    mine.parent.mkdir()
    mine.write_text("mine")
    with pytest.raises(ValueError, match="not from an experiment"):
        run_plan("squares", squares([]), Settings(), output=tmp_path)
    assert mine.read_text() == "mine"


def test_trials_are_not_reused_for_other_data_or_another_seed(tmp_path):
    calls = []
    for digest, seed in (("a", 0), ("b", 0), ("a", 1), ("a", 0)):
        run_plan("squares", squares(calls, inputs={"data": digest}), Settings(seed=seed), output=tmp_path)
    assert len(calls) == 12


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"trial": {}, "result": 1}', b"\xff\xfe\x00"])
def test_a_damaged_trial_runs_again(tmp_path, damage):
    calls = []
    plan = dataclasses.replace(squares(calls), report=lambda _: Report(tables={}))
    run_plan("squares", plan, Settings(), output=tmp_path)
    next(tmp_path.glob("*/trials/*")).write_bytes(damage)
    with pytest.warns(UserWarning, match="damaged"):
        run_plan("squares", plan, Settings(), output=tmp_path)
    assert len(calls) == 5


def test_the_paper_preset_first_forecasts_the_trials_that_are_left(tmp_path):
    lines = []
    plan = squares([], stop_at=1, seconds=lambda _: 3_600)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run_plan("squares", plan, Settings(preset="paper"), output=tmp_path, progress=lines.append)
    assert "4 trials will take about 4 hours" in lines[1] and "trial 1/4" in lines[2]
    assert "3 trials will take about 3 hours" in lines[-2]


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(ValueError, match="no experiment 'tabel1'"):
        run_experiment("tabel1", Settings(), output=tmp_path)
    with pytest.raises(ValueError, match="seed"):
        Settings(seed=-1)
    with pytest.raises(ValueError, match="preset"):
        Settings(preset="huge")
