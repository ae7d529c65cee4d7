import os
from itertools import count

import pytest

from exactnets.lean.running import SETTING, Lean


@pytest.fixture(scope="session")
def lean():
    """Where the setting names Lean, as in CI, its absence is a failure."""
    try:
        return Lean.find()
    except ValueError as error:
        if os.environ.get(SETTING):
            raise
        pytest.skip(str(error))


@pytest.fixture
def saved(tmp_path):
    """From a text to the path of a new Lean file."""
    numbers = count()

    def save(text):
        (path := tmp_path / f"File{next(numbers)}.lean").write_bytes(text.encode())
        return path

    return save


@pytest.fixture
def run_lean(lean, saved):
    """From the text of a file to its `Outcome`."""
    return lambda text: lean.run(saved(text))


@pytest.fixture
def printed(lean, saved):
    """From the text of a file without errors to what its commands print."""

    def run(text):
        status, messages, noise = lean.messages(saved(text))
        lines = text.splitlines()
        errors = [(lines[m["pos"]["line"] - 1], m["data"]) for m in messages if m["severity"] == "error"]
        assert (errors, status, noise) == ([], 0, "")
        return [message["data"] for message in messages if message["severity"] == "information"]

    return run
