"""A net as it comes back from a file, so that a row is about what a user would load."""

from pathlib import Path
from tempfile import TemporaryDirectory

import exactnets as en


def saved(net):
    with TemporaryDirectory() as folder:
        net.save(Path(folder) / "net.json")
        return en.load(Path(folder) / "net.json")
