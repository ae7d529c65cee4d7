"""The files that `exactnets deepen` writes: all of them or none, and never over its inputs."""

import argparse
import shutil
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

SUFFIXES = (".onnx", ".npz", ".json")


class Outputs(NamedTuple):
    net: Path
    certificate: Path
    exact: Path
    """Written only if `net` cannot hold the exact weights."""


def choose_outputs(arguments: argparse.Namespace) -> Outputs:
    """The files to write, refused before any work if one would replace what must be kept."""
    from exactnets.formats.files import load

    out = arguments.out
    if out.suffix.lower() not in SUFFIXES:
        raise ValueError(f"{out}: the suffix says how a net is stored; use one of {', '.join(SUFFIXES)}")
    is_exact = out.suffix.lower() == ".json"
    if is_exact and arguments.dtype:
        raise ValueError(f"{out} holds exact weights; leave out --dtype, or write .onnx or .npz")
    outputs = Outputs(
        out, arguments.certificate or out.with_suffix(".cert"), out if is_exact else out.with_suffix(".json")
    )
    taken = {"teacher": Path(arguments.teacher), "table": Path(arguments.table)}
    wanted = {"student": out} | ({} if is_exact else {"student's exact weights": outputs.exact})
    for role, path in (wanted | {"certificate": outputs.certificate}).items():
        option = "--certificate" if role == "certificate" else "-o"
        if not path.resolve().parent.is_dir():
            raise ValueError(
                f"there is no folder {path.parent} for the {role}; create it, or change {option}"
            )
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device, so it cannot take the {role}; change {option}")
        for owner, other in taken.items():
            if path.resolve() == other.resolve() or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"the {role} would overwrite the {owner}, {other}; change {option}")
        taken[role] = path
    # The user never named this file, so only an earlier net may be replaced there.
    if not is_exact and outputs.exact.exists():
        try:
            load(outputs.exact)
        except ValueError:
            raise ValueError(
                f"the student's exact weights would overwrite {outputs.exact}, which is not a net; change -o"
            ) from None
    return outputs


def write_outputs(student: Any, outputs: Outputs, options: dict[str, Any]) -> Path:
    """Write all the files or none, and return the one that the certificate is about."""
    from exactnets.numeric.export import RoundedWeights
    from exactnets.runtime.atomic import write_atomically

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), ExitStack() as pending:
        warnings.simplefilter("ignore", RoundedWeights)  # The summary says so.
        drafts = {
            outputs.net: Path(folder, "student" + outputs.net.suffix),
            outputs.certificate: Path(folder, "student.cert"),
        }
        is_exact = student.save(drafts[outputs.net], **options)
        if not is_exact:
            drafts[outputs.exact] = Path(folder, "exact.json")
            student.save(drafts[outputs.exact])
        student.certificate.save(drafts[outputs.certificate])
        for path, draft in drafts.items():
            file = pending.enter_context(write_atomically(path))
            with draft.open("rb") as source:
                shutil.copyfileobj(source, file)
            # A full disk must show here, while no file has yet taken its place.
            file.flush()
    return outputs.net if is_exact else outputs.exact
