"""The files that `exactnets deepen` writes: all of them or none, and over no file that was not named."""

import argparse
import os
import shutil
import tempfile
import warnings
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from exactnets.runtime.budget import Budget

SUFFIXES = (".onnx", ".npz", ".json")


class Outputs(NamedTuple):
    net: Path
    certificate: Path
    exact: Path
    """The file that the certificate is about: `net`, unless that cannot hold the exact weights."""


def require_outputs(arguments: argparse.Namespace) -> None:
    """Refuse before any work, if a named file cannot be written or would replace an input."""
    out = arguments.out
    if out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{out}: the suffix says how a net is stored; use one of {', '.join(SUFFIXES)}")
    if out.suffix.lower() == ".json" and arguments.dtype:
        raise ValueError(f"{out} holds exact weights; leave out --dtype, or write .onnx or .npz")
    named = _named(arguments)
    for role, option in {"student": "-o", "certificate": "--certificate"}.items():
        if (path := named.get(role)) is None:
            continue
        if not path.resolve().parent.is_dir():
            raise ValueError(
                f"there is no folder {path.parent} for the {role}; create it, or change {option}"
            )
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device, so it cannot take the {role}; change {option}")
        for owner, other in named.items():
            if owner == role:
                break
            if _is_same(path, other):
                raise ValueError(f"the {role} would overwrite the {owner}, {other}; change {option}")


def write_outputs(student: Any, arguments: argparse.Namespace, budget: Budget) -> Outputs:
    from exactnets.numeric.export import RoundedWeights
    from exactnets.runtime.atomic import write_atomically

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), ExitStack() as pending:
        warnings.simplefilter("ignore", RoundedWeights)  # The summary says so.
        net, certificate = Path(folder, "student" + arguments.out.suffix), Path(folder, "student.cert")
        # The limit must not fall between one file taking its place and the next.
        with budget:
            budget.activity = "writing the files"
            is_exact = student.save(net, **({"dtype": arguments.dtype} if arguments.dtype else {}))
            student.certificate.save(certificate)
            outputs, earlier_exact = _choose(arguments, is_exact)
            drafts = {outputs.net: net, outputs.certificate: certificate}
            if not is_exact:
                student.save(drafts.setdefault(outputs.exact, Path(folder, "exact.json")))
        for path, draft in drafts.items():
            file = pending.enter_context(write_atomically(path))
            with draft.open("rb") as source:
                shutil.copyfileobj(source, file)
            # A full disk must show here, while no file has yet taken its place.
            file.flush()
    if not is_exact:
        # A rounded file cannot tell which exact net it came from, so a rerun knows that by this time stamp.
        os.utime(outputs.exact, ns=(outputs.net.stat().st_mtime_ns,) * 2)
    elif earlier_exact:
        earlier_exact.unlink()
    return outputs


def _choose(arguments: argparse.Namespace, is_exact: bool) -> tuple[Outputs, Path | None]:
    """Name the unnamed files after OUT, OUT-2, OUT-3, ...: the first that are free, or belong to the old OUT.

    Also gives the exact weights of the old OUT, if there are any.
    """
    out, named = arguments.out, _named(arguments).values()

    def is_free(path: Path, is_earlier: bool) -> bool:
        is_named = any(_is_same(path, other) for other in named)
        return not is_named and not path.is_symlink() and (is_earlier or not path.exists())

    for number in count(1):
        stem = out.stem if number == 1 else f"{out.stem}-{number}"
        certificate = arguments.certificate or out.with_name(f"{stem}.cert")
        exact = out.with_name(f"{stem}.json")
        is_pair = out.exists() and exact.exists() and out.stat().st_mtime_ns == exact.stat().st_mtime_ns
        is_pair = is_pair and is_free(exact, True) and _covers(certificate, exact)
        if (is_exact or is_free(exact, is_pair)) and (
            arguments.certificate or is_free(certificate, is_pair or _covers(certificate, out))
        ):
            break
    return Outputs(out, certificate, out if is_exact else exact), exact if is_pair else None


def _covers(certificate: Path, net: Path) -> bool:
    from exactnets.cli.certificate_files import certificate_at
    from exactnets.formats.files import load
    from exactnets.nets.squashed import logits_of

    try:
        found = certificate_at(certificate)
        return found is not None and found.name_of(logits_of(load(net))) == "the student"
    except (ValueError, OSError, LookupError, TypeError):  # Either file may be damaged in any way.
        return False


def _named(arguments: argparse.Namespace) -> dict[str, Path]:
    paths = {
        "teacher": arguments.teacher,
        "table": arguments.table,
        "student": arguments.out,
        "certificate": arguments.certificate,
    }
    return {role: Path(path) for role, path in paths.items() if path}


def _is_same(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other))
