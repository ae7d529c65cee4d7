"""A folder with a Lean file for each certificate, and what Lean made of each."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from exactnets.cli import status
from exactnets.cli.certificate_files import update_file
from exactnets.lean.document import MARK
from exactnets.lean.exporting import Export, export_all, run_all
from exactnets.lean.running import Lean, Outcome
from exactnets.prover.certificate import Certificate

STATUSES = {"rejected": status.FAILED, "undecided": status.UNDECIDED}


def path_for(name: str, folder: Path) -> Path:
    return folder / Path(name).with_suffix(".lean")


def replay_all(
    certificates: Mapping[str, Certificate | None],
    folder: Path,
    lean: Lean,
    timeout: float,
    faults: list[OSError],
) -> dict[str, Export]:
    """By the name of each certificate's file. A file that cannot be written goes into `faults`."""
    exports = export_all({name: own.data for name, own in certificates.items() if own}, timeout)
    for name in certificates:
        content = exports[name].content if name in exports else b""
        try:
            update_file(path_for(name, folder), content, _is_ours, "that exactnets did not write")
        except OSError as error:
            faults.append(error)
            if content:
                exports[name] = Export(b"", Outcome("undecided", "its Lean file could not be saved"))
    saved = [name for name, export in exports.items() if export.content]
    for name, outcome in zip(
        saved, run_all(lean, [path_for(n, folder) for n in saved], timeout), strict=True
    ):
        exports[name] = exports[name]._replace(outcome=outcome)
    return exports


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MARK)) == MARK


def record(name: str, export: Export, folder: Path) -> dict[str, object]:
    return {"file": str(path_for(name, folder)) if export.content else None, **vars(export.outcome)}


def summary(exports: Mapping[str, Export], folder: Path, lean: Lean) -> str:
    """The count, and every certificate that is not in it, with the reason."""
    groups = defaultdict[tuple[str, str], list[str]](list)
    for name, (_, outcome) in exports.items():
        groups[outcome.verdict, outcome.reason].append(Path(name).stem)
    accepted = groups.pop(("accepted", ""), [])
    lines = [f"{lean} accepted {len(accepted)} of {len(exports)} certificates. The files are in {folder}."]
    for (verdict, reason), names in sorted(groups.items()):
        lines += [f"{len(names)} {verdict}: {reason}", *(f"  {name}" for name in names)]
    return "\n".join(lines)
