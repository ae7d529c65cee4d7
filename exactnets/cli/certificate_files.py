"""Certificates at paths where an earlier run, or someone else, may have left a file."""

import errno
import os
from collections.abc import Callable
from pathlib import Path

from exactnets.checker import to_bytes
from exactnets.prover.certificate import Certificate
from exactnets.runtime.atomic import write_atomically


def certificate_at(path: Path) -> Certificate | None:
    """None if the path holds anything else, or nothing."""
    try:
        return Certificate.load(path) if path.is_file() else None
    except (ValueError, OSError):
        return None


def require_writable(path: Path, inputs: list[Path]) -> None:
    """Say so before the search rather than after it."""
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise OSError(errno.EINVAL, "name a file in a folder that exists", str(path))
    if path.resolve() in [file.resolve() for file in inputs]:
        raise ValueError(f"that would overwrite {path}, which is an input; choose another name")


def update_certificate(path: Path, certificate: Certificate | None, *, is_named: bool = False) -> None:
    """As `update_file`, except that a certificate replaces anything at a path that the user named."""
    if certificate and is_named:
        certificate.save(path)
    else:
        content = to_bytes(certificate.data) if certificate else b""
        update_file(path, content, certificate_at, "that is no certificate")


def update_file(path: Path, content: bytes, is_ours: Callable[[Path], object], other: str) -> None:
    """Save the content or, if there is none, remove an earlier file of its kind, which would pass for this run's.

    A link, or a file of another kind, is never replaced.
    """
    if not content:
        if is_ours(path):
            path.unlink()
    elif not os.path.lexists(path) or (not path.is_symlink() and is_ours(path)):
        with write_atomically(path) as file:
            file.write(content)
    else:
        raise OSError(errno.EEXIST, f"a link or a file {other} is in the way; move it", str(path))
