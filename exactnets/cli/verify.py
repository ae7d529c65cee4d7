"""`exactnets verify`: decide a VNN-LIB query, or each instance of a benchmark."""

from __future__ import annotations

import argparse
import csv
import json
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactnets.cli import query_options, status, worker_options
from exactnets.core.reals import Real
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, OutOfTime

if TYPE_CHECKING:
    from exactnets.verification.verify import Verification


def register(subparsers: Any) -> None:
    parser = subparsers.add_parser("verify", help="decide a VNN-LIB query exactly")
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("query", nargs="?", type=Path, metavar="QUERY")
    subject.add_argument(
        "--batch",
        type=Path,
        metavar="CSV",
        help="decide each row NET,QUERY[,TIMEOUT]; a header may name the columns onnx, vnnlib and timeout",
    )
    subject.add_argument(
        "--prepare",
        action="store_true",
        help="only compile the search's loops, which the first hard query would wait for",
    )
    query_options.add_options(parser, "the net of the query; repeat it for several")
    parser.add_argument("--timeout", type=float, metavar="S", help="for each query (its row's, or 60)")
    parser.add_argument("--certificate", type=Path, metavar="FILE", help="save the certificate of an unsat")
    parser.add_argument("--certificates", type=Path, metavar="DIR", help="save those of a batch")
    parser.add_argument(
        "--vnncomp",
        type=Path,
        metavar="FILE",
        help="write VNN-COMP's result file; sat is given only with a witness that also holds in onnxruntime",
    )
    worker_options.add_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON; for a batch, a line for each row")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from exactnets.cli.certificate_files import require_writable, update_certificate
    from exactnets.verification.instances import located

    budget = Budget(DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout)
    if arguments.prepare:
        from exactnets.prover.bounding import descent, pivots

        descent.rehearse()
        pivots.rehearse()
        return status.SUCCESS
    if arguments.batch:
        return _run_batch(arguments)
    if arguments.certificates:
        raise ValueError("--certificates is for --batch; for one query use --certificate FILE")
    query, files = located(arguments.query), query_options.networks(arguments.network)
    inputs = [query, *query_options.paths(files)]
    for output in filter(None, (arguments.certificate, arguments.vnncomp)):
        require_writable(output, inputs)
        inputs.append(output)
    if arguments.vnncomp:
        _begin_result(arguments.vnncomp, query_options.paths(files))
    load = partial(query_options.models, files, arguments.nnet_header)
    with worker_options.open_executor(arguments, budget.timeout) as executor:
        answer = _decide(
            query, load, budget, executor, as_real=arguments.as_real, replayed=arguments.vnncomp and files
        )
    if arguments.vnncomp:
        from exactnets.verification.competition import result_text

        _write_result(arguments.vnncomp, result_text(answer))
    if arguments.json:
        print(json.dumps(_as_json(answer), indent=2))
    else:
        from exactnets.formats.vnnlib.query import assignment_lines

        shown = _as_json(answer).get("assignment")
        lines = assignment_lines(answer.query, shown) if shown and answer.query else ()
        print(answer.verdict, *lines, sep="\n", flush=True)
    for remark in _remarks(answer):
        print("exactnets: note:", remark, file=sys.stderr)
    if arguments.certificate:
        update_certificate(arguments.certificate, answer.certificate, is_named=True)
        if not answer.certificate:
            print(
                f"exactnets: note: only unsat has a certificate, so there is none in {arguments.certificate}",
                file=sys.stderr,
            )
    return status.SUCCESS


def _begin_result(path: Path, files: list[Path]) -> None:
    """What the harness finds if no verdict follows, in place of an earlier run's."""
    from exactnets.formats.files import is_onnx

    _write_result(path, "error\n")
    if not all(map(is_onnx, files)):
        raise ValueError(
            "--vnncomp replays witnesses in onnxruntime, so it takes only .onnx files; convert the net"
        )
    if not find_spec("onnxruntime"):
        raise ValueError("--vnncomp replays witnesses in onnxruntime; run: pip install onnxruntime")


def _write_result(path: Path, text: str) -> None:
    from exactnets.runtime.atomic import write_atomically

    with write_atomically(path) as file:
        file.write(text.encode())


def _run_batch(arguments: argparse.Namespace) -> int:
    from exactnets.cli.certificate_files import update_certificate
    from exactnets.runtime.workers import Workers
    from exactnets.verification.instances import Instance, read_instances

    if arguments.network or arguments.certificate or arguments.vnncomp:
        raise ValueError(
            "a batch takes its nets from the CSV, prints its results, and saves certificates with --certificates DIR"
        )
    instances, outcome = read_instances(arguments.batch), status.SUCCESS
    if not any(file.is_file() for instance in instances for file in query_options.paths(instance.networks)):
        raise ValueError(
            f"{arguments.batch} names no net that exists (the first is {instances[0].network!r:.80}); "
            "each row is NET,QUERY or NET,QUERY,TIMEOUT, with paths relative to the CSV"
        )
    if arguments.certificates:
        arguments.certificates.mkdir(parents=True, exist_ok=True)

    @lru_cache(1)
    def load(network: str) -> Any:
        return query_options.models(
            Instance(network, "", None, arguments.batch.parent).networks, arguments.nnet_header
        )

    table = csv.writer(sys.stdout, lineterminator="\n")
    with worker_options.open_executor(arguments, DEFAULT_TIMEOUT) as executor:
        if not arguments.json:
            table.writerow(["onnx", "vnnlib", "verdict", "seconds", "certificate"])
        for number, instance in enumerate(instances, 1):
            budget, saved = Budget(arguments.timeout or instance.timeout or DEFAULT_TIMEOUT), ""
            query, net = instance.locate(instance.query), instance.network
            try:
                answer = _decide(query, partial(load, net), budget, executor, as_real=arguments.as_real)
                found, remarks, certificate = _as_json(answer), _remarks(answer), answer.certificate
            except (ValueError, OSError) as error:
                found, remarks, certificate = {"verdict": "error", "reason": str(error)}, [str(error)], None
                outcome = status.BAD_INPUT
            if arguments.certificates:
                name = f"{number}-{Path(instance.network).stem:.80}-{Path(instance.query).stem:.80}.cert"
                try:
                    update_certificate(path := arguments.certificates / name, certificate)
                    saved = str(path) if certificate else ""
                except OSError as error:
                    remarks.append(
                        f"could not {'write' if certificate else 'remove'} {path}: {error.strerror}"
                    )
                    outcome = status.BAD_INPUT
            seconds = round(budget.elapsed, 3)
            if arguments.json:
                names = {"onnx": instance.network, "vnnlib": instance.query}
                print(json.dumps(names | found | {"seconds": seconds, "certificate": saved or None}))
            else:
                files = map(_as_text, (instance.network, instance.query))
                table.writerow([*files, found["verdict"], seconds, _as_text(saved)])
            sys.stdout.flush()
            for remark in remarks:
                print(f"exactnets: instance {number}:", remark, file=sys.stderr)
            if isinstance(executor, Workers):
                executor.drop_leftovers()
    return outcome


def _as_text(path: str) -> str:
    """The same path, spelt so that no spreadsheet takes it for a formula."""
    return f"./{path}" if path.lstrip().startswith(("=", "+", "-", "@")) else path


def _decide(
    query: Path,
    networks: Callable[[], Any],
    budget: Budget,
    executor: Executor | None,
    *,
    as_real: bool,
    replayed: Path | dict[str, Path] | None = None,
) -> Verification:
    """`replayed` has the nets' files if a witness must hold in onnxruntime."""
    from exactnets.verification.verify import Verdict, Verification, verify_within

    budget.clock.limit_memory()
    try:
        with budget:
            budget.activity = "reading the net"
            decide = partial(
                verify_within, budget, networks=(models := networks()), executor=executor, as_real=as_real
            )
            if (answer := decide(query)).assignment and answer.query and replayed:
                from exactnets.verification.competition import replayable
                from exactnets.verification.networks import bind

                return replayable(answer, replayed, bind(answer.query, models), decide)
            return answer
    except OutOfTime as error:
        return Verification(Verdict.TIMED_OUT, budget.elapsed, reason=str(error))
    except MemoryError:
        return Verification(Verdict.UNKNOWN, budget.elapsed, reason="it took half of this machine's memory")


def _as_json(answer: Verification) -> dict[str, Any]:
    from exactnets.formats.vnnlib.literals import literal
    from exactnets.verification.witness import in_decimals

    found: dict[str, Any] = {"verdict": answer.verdict, "seconds": round(answer.seconds, 3)}
    if answer.assignment and answer.query:
        shown = in_decimals(answer.query, answer.assignment)
        found["assignment"] = {name: literal(value) for name, value in shown.items()}
        found |= {"is_float32": answer.is_float32, "survives_floats": answer.survives_floats}
    return found | ({"reason": answer.reason} if answer.reason else {})


def _remarks(answer: Verification) -> list[str]:
    remarks = [answer.reason] if answer.reason else []
    if answer.assignment and any(isinstance(value, Real) for value in answer.assignment.values()):
        remarks.append("the witness's inputs are exact; its outputs are irrational, and are shown rounded")
    if answer.is_float32 is False:
        remarks.append("the witness is exact, but float32 cannot represent it")
    if answer.survives_floats is False:
        remarks.append("the witness holds over the reals, but does not survive a float run")
    return remarks
