"""`python -m checker CERTIFICATE`: the reference check, from a copy of this folder alone."""

import sys

from . import Rejected, check, describe, read, trusted_parts

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m checker CERTIFICATE")
    try:
        statement = check(certificate := read(sys.argv[1]), reference=True)
        report = f"accepted\n{describe(statement)}\n{trusted_parts(certificate)}"
    except (Rejected, ValueError, OSError) as error:
        sys.exit(f"rejected: {error}")
    print(report)
