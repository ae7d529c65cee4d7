"""Certificates at paths where an earlier run, or someone else, may have left a file."""

import errno
import os
from pathlib import Path

from exactnets.prover.certificate import Certificate


def certificate_at(path: Path) -> Certificate | None:
    """None if the path holds anything else, or nothing."""
    try:
        return Certificate.load(path) if path.is_file() else None
    except (ValueError, OSError):
        return None


def update_certificate(path: Path, certificate: Certificate | None, *, is_named: bool = False) -> None:
    """Save the certificate or, if there is none, remove an earlier one, which would pass for this run's.

    Unless the user named the path, a link there or a file of another kind is never replaced.
    """
    if certificate is None:
        if certificate_at(path):
            path.unlink()
    elif is_named or not os.path.lexists(path) or (not path.is_symlink() and certificate_at(path)):
        certificate.save(path)
    else:
        raise OSError(
            errno.EEXIST, "a link or a file that is no certificate is in the way; move it", str(path)
        )
