"""Runs an experiment's trials, keeps each as it ends, and writes the report.

A saved trial is reused only for the same parameters, seed, data and version of exactnets.
"""

import hashlib
import json
import math
import os
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from exactnets.experiments.catalogue import EXPERIMENTS
from exactnets.experiments.plans import Plan, Record, Report, Settings
from exactnets.runtime.atomic import write_atomically

_EXTRAS = {"sklearn": "scikit-learn", "torch": "PyTorch"}


def run_experiment(
    name: str,
    settings: Settings,
    *,
    output: str | os.PathLike[str],
    progress: Callable[[str], None] = lambda _: None,
) -> Record:
    """Run the trials that `output` does not hold yet, and return what is written to results.json."""
    if name not in EXPERIMENTS:
        raise ValueError(f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    try:
        plan = import_module(f"exactnets.experiments.{name}").plan(settings)
        return run_plan(name, plan, settings, output=output, progress=progress)
    except ModuleNotFoundError as error:
        extra = (error.name or "").partition(".")[0]
        if extra not in _EXTRAS:
            raise
        raise ValueError(f"{name} needs {_EXTRAS[extra]}: in a clone, pip install '.[{extra}]'") from None


def run_plan(
    name: str,
    plan: Plan,
    settings: Settings,
    *,
    output: str | os.PathLike[str],
    progress: Callable[[str], None] = lambda _: None,
) -> Record:
    folder = Path(output) / f"{name}-{settings.preset}-seed{settings.seed}"
    if not (folder / "trials").is_dir() and any(folder.glob("*")):
        raise ValueError(f"{folder} holds files that are not from an experiment; move it, or change -o")
    (folder / "trials").mkdir(parents=True, exist_ok=True)
    label = {
        "experiment": name,
        "preset": settings.preset,
        "seed": settings.seed,
        "exactnets": version("exactnets"),
        "inputs": plan.inputs,
    }
    title = f"{name}, {settings.preset} preset, seed {settings.seed}"
    records = _run_trials(plan, label, folder / "trials", lambda text: progress(f"{title}: {text}"))
    report = plan.report(records)
    results = label | {
        "title": title,
        "folder": str(folder),
        "tables": dict(report.tables),
        "notes": list(report.notes),
        "figures": _write_figures(report, title, folder),
        "trials": records,
    }
    return _write_json(results, folder / "results.json")


def _run_trials(plan: Plan, label: Record, folder: Path, progress: Callable[[str], None]) -> list[Record]:
    keys = [label | {"trial": trial} for trial in plan.trials]
    paths = [folder / f"{hashlib.sha256(_encode(key)).hexdigest()[:16]}.json" for key in keys]
    kept = [_read_trial(path) for path in paths]
    pending = [trial for trial, saved in zip(plan.trials, kept, strict=True) if saved is None]
    if len(pending) < len(kept):
        progress(f"{len(kept) - len(pending)} of {len(kept)} trials are already in {folder}")
    if pending and label["preset"] == "paper" and plan.seconds:
        progress("timing a few steps, for a forecast")
        forecast = _duration(sum(map(plan.seconds, pending)))
        progress(f"{len(pending)} trials will take about {forecast}; Ctrl-C keeps those that have ended")
    records = []
    for number, (trial, key, path, saved) in enumerate(zip(plan.trials, keys, paths, kept, strict=True), 1):
        if saved is None:
            progress(f"trial {number}/{len(kept)}: " + " ".join(f"{k}={v}" for k, v in trial.items()))
            start = time.perf_counter()
            result = plan.run(trial)
            saved = _write_json(key | {"result": result, "seconds": time.perf_counter() - start}, path)
        records.append(saved["trial"] | saved["result"])
    return records


def _read_trial(path: Path) -> Record | None:
    try:
        saved = json.loads(path.read_bytes())
        return {"trial": {**saved["trial"]}, "result": {**saved["result"]}}
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        warnings.warn(f"{path} is damaged, so its trial runs again", stacklevel=2)
        return None


def _write_figures(report: Report, title: str, folder: Path) -> list[str]:
    from matplotlib.figure import Figure

    for stem, draw in report.figures.items():
        figure = Figure(figsize=(9, 4), layout="constrained")
        draw(figure)
        figure.suptitle(title)
        with write_atomically(folder / f"{stem}.png") as file:
            figure.savefig(file, format="png", dpi=110)
    return [f"{stem}.png" for stem in report.figures]


def _write_json(record: Record, path: Path) -> Record:
    """Returns the record as it reads back, so that a resumed run sees what a fresh one does."""
    text = _encode(record)
    with write_atomically(path) as file:
        file.write(text)
    return dict(json.loads(text))


def _encode(record: Record) -> bytes:
    return json.dumps(_plain(record), indent=1).encode() + b"\n"


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and null for the floats that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
