"""A result as VNN-COMP's harness reads it.

The judges round a witness's inputs to the model's floats, run the model in onnxruntime, and allow its outputs no
tolerance. So each witness is replayed in that way first. An exact one that lies too near the border gives way to one
with a margin; if there is none, the answer is `unknown`, since the judges would count `sat` as wrong.
"""

import gzip
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from exactnets.formats.ports import Model
from exactnets.formats.vnnlib.literals import literal, repeating_part
from exactnets.formats.vnnlib.query import Condition, Inequality, Query, assignment_lines, entries
from exactnets.runtime.budget import OutOfTime
from exactnets.verification.verify import Verdict, Verification

# Shares of the outputs' size, from a few float32 steps up. A small one is the likeliest to leave a solution.
_MARGINS = [Fraction(1, 2**bits) for bits in (20, 16, 12, 8)]


def replayable(
    answer: Verification,
    files: Path | Mapping[str, Path],
    models: Mapping[str, Model],
    decide: Callable[[Query], Verification],
) -> Verification:
    """A `sat` whose witness holds in onnxruntime, with that run's outputs for its own, or else `unknown`."""
    assert answer.query and answer.assignment
    query, exact, found = answer.query, answer.assignment, answer
    outputs = set(exact) - set(query.inputs)
    size = Fraction(max(1, *(abs(float(exact[name])) for name in outputs)))
    replay = _replayer(query, files, models)
    for margin in [Fraction(0), *_MARGINS]:
        if margin:
            found = decide(replace(query, condition=_tightened(query.condition, outputs, margin * size)))
        if found.assignment is None:
            break
        if (values := replay(found.assignment)) and query.condition.holds(values):
            return replace(found, query=query, assignment=values, survives_floats=True)
    reason = (
        "the query is sat over the reals, but no witness was found that holds in onnxruntime's floats too"
    )
    return Verification(Verdict.UNKNOWN, found.seconds, reason=reason)


def result_text(answer: Verification) -> str:
    """The verdict, then for `sat` a list of pairs in version 1.0, or the standard's assignment in version 2."""
    lines = ["timeout" if answer.verdict is Verdict.TIMED_OUT else answer.verdict.value]
    if answer.assignment and answer.query:
        shown = {name: literal(value) for name, value in answer.assignment.items()}
        if answer.query.tensors[0].is_flat:
            lines.append("(" + "\n ".join(f"({name} {text})" for name, text in shown.items()) + ")")
        else:
            lines += assignment_lines(answer.query, shown)
    return "\n".join(lines) + "\n"


def _tightened(condition: Condition, outputs: set[str], margin: Fraction) -> Condition:
    if not isinstance(condition, Inequality):
        return condition._replace(parts=tuple(_tightened(part, outputs, margin) for part in condition.parts))
    weight = sum(abs(weight) for name, weight in condition.weights.items() if name in outputs)
    return (
        condition
        if condition.relation == "=="
        else condition._replace(bound=condition.bound - margin * weight)
    )


def _replayer(
    query: Query, files: Path | Mapping[str, Path], models: Mapping[str, Model]
) -> Callable[[Mapping[str, Any]], dict[str, Fraction] | None]:
    """From an assignment to the one that the judges will see, if its outputs are finite."""
    paths: dict[str, Path] = {}
    for network in query.networks:
        if isinstance(files, Path) or len(query.networks) == 1:
            paths[network.name] = files if isinstance(files, Path) else next(iter(files.values()))
        else:
            paths[network.name] = files.get(network.name) or paths[str(network.equal_to)]
    session = cache(_session)

    def replay(assignment: Mapping[str, Any]) -> dict[str, Fraction] | None:
        values: dict[str, Fraction] = {}
        for network in query.networks:
            model = models[network.name]
            # The judges read decimals only.
            point = {
                name: x if repeating_part(x := assignment[name]) == 1 else Fraction(float(x))
                for name in entries(network.inputs)
            }
            parts = np.split(
                np.array(list(map(float, point.values()))), np.cumsum([port.size for port in model.inputs])
            )
            feed = {
                port.name: part.astype(port.dtype).reshape(port.shape)
                for port, part in zip(model.inputs, parts, strict=False)
            }
            results = session(paths[network.name]).run([port.name for port in model.outputs], feed)
            if not np.isfinite(flat := np.concatenate([np.ravel(result) for result in results])).all():
                return None
            values |= point | dict(zip(entries(network.outputs), map(Fraction, flat.tolist()), strict=True))
        return values

    def guarded(assignment: Mapping[str, Any]) -> dict[str, Fraction] | None:
        try:
            return replay(assignment)
        except (MemoryError, OutOfTime):
            raise
        except Exception as error:  # onnxruntime's errors have no common base.
            raise ValueError(
                f"the query is sat, but onnxruntime cannot replay its witness: {error!s:.300}"
            ) from None

    return guarded


def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    source = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else str(path)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
