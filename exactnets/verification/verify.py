"""`verify`: a certified `unsat`, an exact `sat`, or the reason for neither."""

import os
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import nullcontext
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from exactnets.formats.vnnlib.query import Query
from exactnets.formats.vnnlib.reader import read_vnnlib
from exactnets.prover.certificate import Certificate
from exactnets.prover.outcomes import Why
from exactnets.prover.prove import prove
from exactnets.prover.statement import show_point
from exactnets.runtime.budget import DEFAULT_TIMEOUT, Budget, OutOfTime
from exactnets.runtime.workers import local_workers
from exactnets.verification.networks import bind
from exactnets.verification.translation import translate
from exactnets.verification.witness import best_witness


class Verdict(StrEnum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"
    TIMED_OUT = "timed-out"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False, repr=False)
class Verification:
    """The answer to a VNN-LIB query.

    - `query`: for `sat` and `unsat`, the query as it was read.
    - `certificate`: for `unsat`, a certificate that the checker has accepted.
    - `assignment`: for `sat`, the exact value of each input and output, in the order of their declarations. These
      are Fractions, but for irrational outputs, which are `Real`s.
    - `is_float32`: whether float32 can represent the assignment's inputs.
    - `survives_floats`: whether the assertions still hold when the inputs are rounded and the layers run in floats.
    - `reason`: why there is no `sat` or `unsat`.
    """

    verdict: Verdict
    seconds: float
    query: Query | None = None
    certificate: Certificate | None = None
    assignment: dict[str, Any] | None = None
    is_float32: bool | None = None
    survives_floats: bool | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        raise TypeError("a verification has no truth value, since sat means unsafe; look at .verdict")

    def __repr__(self) -> str:
        where = "" if self.assignment is None else f" at {show_point(self.assignment)}"
        return f"{self.verdict}{where}" + (f": {self.reason}" if self.reason else "")


def verify(
    query: str | os.PathLike[str] | Query,
    networks: Any,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
    as_real: bool = False,
) -> Verification:
    """Decide a VNN-LIB query over the reals. `networks` is a net or its file, or a dict of them by name.

    Without an `executor`, a hard query is shared among all cores. The time limit includes reading the files.
    """
    with nullcontext(executor) if executor else local_workers() as workers:
        try:
            with Budget(timeout) as budget:
                return verify_within(budget, query, networks, workers, as_real=as_real)
        except OutOfTime as error:
            return Verification(Verdict.TIMED_OUT, budget.elapsed, reason=str(error))


def verify_within(
    budget: Budget,
    query: str | os.PathLike[str] | Query,
    networks: Any,
    executor: Executor | None,
    *,
    as_real: bool,
) -> Verification:
    """`verify` on a clock that is already running. Without an executor, all is done in this process."""
    try:
        budget.activity = "reading the query and its nets"
        if not isinstance(query, Query):
            query = read_vnnlib(query, as_real=as_real, tick=budget.tick)
        models = bind(query, networks)
        translation = translate(query, models)
        budget.tick()
        budget.activity = "searching"
        result = prove(translation.claim, on=translation.domain, timeout=budget.timeout, executor=executor)
        if result.certificate is not None:
            return Verification(Verdict.UNSAT, budget.elapsed, query, result.certificate)
        reason = result.reason or "the search's point does not meet the query, which is a bug in exactnets"
        if result.counterexample is not None:
            if witness := best_witness(query, models, translation, result.counterexample, budget.tick):
                return Verification(Verdict.SAT, budget.elapsed, query, None, *witness)
        elif result.gave_up is not None and result.gave_up.why is Why.TIME:
            raise OutOfTime(reason)
    except OutOfTime as error:
        return Verification(Verdict.TIMED_OUT, budget.elapsed, reason=str(error))
    except (BrokenExecutor, CancelledError) as error:
        reason = f"the workers failed: {str(error) or 'their tasks were cancelled'}"
    return Verification(Verdict.UNKNOWN, budget.elapsed, reason=reason)
