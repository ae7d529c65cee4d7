"""Reading a query in VNN-LIB 1.0 or 2.x."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from exactnets.formats.vnnlib.assertions import Assertions
from exactnets.formats.vnnlib.declarations import Version1, Version2
from exactnets.formats.vnnlib.query import Query, join
from exactnets.formats.vnnlib.syntax import Form, Source, commands, read_source

# A later minor version adds to 2.0, and whatever it adds is refused where it stands.
_VERSION = re.compile(r"<2\.[0-9]+(?:\.[0-9]+)?>")
_REMARKS = ("set-logic", "set-info", "set-option")
_ENDINGS = ("check-sat", "get-model", "exit")


def read_vnnlib(
    path: str | os.PathLike[str], *, as_real: bool = False, tick: Callable[[], None] = lambda: None
) -> Query:
    """The query in a .vnnlib or .vnnlib.gz file. `as_real` reads tensors of a float type as real."""
    return parse(read_source(Path(path)), as_real=as_real, tick=tick)


def parse(source: Source, *, as_real: bool = False, tick: Callable[[], None] = lambda: None) -> Query:
    scope: Version1 | Version2 = Version1(source)
    assertions, conditions, ended = Assertions(source, scope.resolve, tick), [], False
    for count, form in enumerate(commands(source, tick)):
        if (head := form.head) in _ENDINGS or head in _REMARKS:
            _require_no_command_inside(source, form)
            ended = ended or head in _ENDINGS
        elif ended:
            raise source.error(
                form.position, f"{form} follows the end of the query; a file asks one question"
            )
        elif head == "vnnlib-version":
            if count or not _VERSION.fullmatch(" ".join(item.word or "()" for item in form.items[1:])):
                raise source.error(
                    form.position,
                    "only (vnnlib-version <2.0>) or a later 2.x is known, as the first command; 1.0 has none",
                )
            scope = Version2(source, as_real=as_real)
            assertions = Assertions(source, scope.resolve, tick)
        elif head != "assert":
            scope.declare(form)
        elif len(form.items) == 2:
            conditions.append(assertions.condition(form.items[1]))
        else:
            raise source.error(form.position, f"assert takes 1 operand, but has {len(form.items) - 1}")
    if not conditions:
        raise source.error(len(source.text), "the query asserts nothing; the file may be empty or truncated")
    return Query(scope.networks(), join("and", conditions), source)


def _require_no_command_inside(source: Source, form: Form) -> None:
    """A misplaced bracket must not hide an assertion in a command that is skipped."""
    for item in form.items:
        if not item.word:
            raise source.error(item.position, f"{form.head} takes no bracketed operand; close it before this")
