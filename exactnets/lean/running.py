"""Running Lean on a file, and judging what it says."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

TESTED_VERSION = "4.33.0"
SETTING = "EXACTNETS_LEAN"
STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")

_INSTALL = (
    f"install it with `micromamba create -n lean -c conda-forge lean4={TESTED_VERSION}` or from lean-lang.org, "
    f"and put `lean` on PATH or its path in {SETTING}. `exactnets lean` writes a file without it"
)
_AXIOMS = re.compile(
    r"'ExactNets\.claim_holds' (?:does not depend on any axioms|depends on axioms: \[(.*)\])"
)
_EXHAUSTED = re.compile(r"deep recursion|excessive memory|out of memory|maximum recursion depth")
_LOOK_SECONDS, _LONGEST_MESSAGE = 0.05, 300


@dataclass(frozen=True)
class Outcome:
    """`accepted` or `rejected` by Lean; `refused` or only `written` by us; or `undecided`."""

    verdict: str
    reason: str = ""
    seconds: float = 0.0
    axioms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lean:
    program: str
    version: str

    @classmethod
    def find(cls) -> Lean:
        """The program that EXACTNETS_LEAN names, or else `lean` on PATH. Otherwise the error says what to do."""
        named = os.environ.get(SETTING)
        if not (program := shutil.which(named or "lean")):
            missing = f"{SETTING} is {named}, which is no program" if named else "Lean 4 was not found"
            raise ValueError(f"{missing}; {_INSTALL}")
        said = subprocess.run([program, "--version"], capture_output=True, stdin=subprocess.DEVNULL).stdout
        if not (version := re.match(rb"Lean \(version (4\.[\w.-]+)", said)):
            raise ValueError(f"{program} is not a working Lean 4; {_INSTALL}")
        return cls(program, version[1].decode())

    def __str__(self) -> str:
        return f"Lean {self.version}"

    def run(self, path: Path, tick: Callable[[], None] = lambda: None) -> Outcome:
        """`tick` is called often, and may raise to stop Lean."""
        start, (status, messages, noise) = monotonic(), self.messages(path, tick)
        errors = [own for own in messages if own["severity"] == "error"]
        listed = _AXIOMS.fullmatch(_line(messages[-1])) if messages else None
        axioms = tuple(listed[1].split(", ")) if listed and listed[1] else ()
        if errors:
            verdict = "undecided" if _EXHAUSTED.search(_line(errors[0])) else "rejected"
            reason = f"line {errors[0]['pos']['line']}: {_line(errors[0])[:_LONGEST_MESSAGE]}"
            reason += f" (the tested version is {TESTED_VERSION})" * (self.version != TESTED_VERSION)
        elif status:
            verdict = "undecided"
            reason = f"Lean stopped with status {status}: {noise[:_LONGEST_MESSAGE] or 'it may have run out of memory'}"
        elif any(re.match(r"declaration uses .sorry", _line(own)) for own in messages):
            verdict, reason = "rejected", "the file uses `sorry`"
        elif not listed:
            verdict, reason = "rejected", "the file does not end with `#print axioms claim_holds`"
        elif others := [axiom for axiom in axioms if axiom not in STANDARD_AXIOMS]:
            verdict, reason = "rejected", f"the proof rests on further axioms: {', '.join(others)}"
        else:
            verdict, reason = "accepted", ""
        return Outcome(verdict, reason, monotonic() - start, axioms)

    def messages(self, path: Path, tick: Callable[[], None] = lambda: None) -> tuple[int, list[Any], str]:
        """The exit status, the messages in order, and whatever else was printed."""
        # Without full names, an axiom in the file's namespace could be printed as a standard one.
        command = [self.program, "--json", "-Dpp.fullNames=true", os.path.abspath(path)]
        pipe, output = subprocess.PIPE, None
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
            try:
                while output is None:
                    tick()
                    with suppress(subprocess.TimeoutExpired):
                        output = process.communicate(timeout=_LOOK_SECONDS)
            finally:
                process.kill()
                process.wait()
        messages, noise = [], output[1].split()
        for line in output[0].splitlines():
            try:
                messages.append(json.loads(line))
            except ValueError:
                noise += line.split()
        return process.returncode, messages, b" ".join(noise).decode(errors="replace")


def _line(message: Any) -> str:
    return " ".join(message["data"].split())
