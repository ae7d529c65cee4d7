"""The test vectors of the specification. They pin version 2 for later releases: add to them, but edit none."""

import re

import pytest

from exactnets.checker import Rejected, check, describe, extensions_used, read, to_bytes
from exactnets.checker.certificates import EXTENSIONS
from exactnets.checker.logic import RULES
from exactnets.checker.logic.shapes import _FIELDS

from .kit import INDEX, VECTORS, accepted_vectors, vector


def test_the_index_lists_every_file():
    assert sorted(row["file"] for row in INDEX) == sorted(path.name for path in VECTORS.glob("*.cert"))


@pytest.mark.parametrize("row", INDEX, ids=lambda row: row["file"])
def test_verdict(row, reference):
    path = VECTORS / row["file"]
    if row["verdict"] == "unreadable":
        with pytest.raises(ValueError, match=re.escape(row["file"])):
            read(path)
    elif row["verdict"] == "rejected":
        with pytest.raises(Rejected, match=re.escape(row["this checker's reason"])):
            check(read(path), reference=reference)
    else:
        assert row["verdict"] == "accepted"
        data = read(path)
        assert check(data, reference=reference) == data["theorems"][-1]["statement"]
        assert "claim " in describe(data["theorems"][-1]["statement"])
        assert to_bytes(data) == path.read_bytes()


def test_the_vectors_and_the_specification_cover_every_rule_node_and_block():
    text = "".join(repr(data["theorems"]) for data in accepted_vectors().values())
    page = (VECTORS.parents[2] / "docs/referee/specification.md").read_text(encoding="utf-8")
    for name in [*RULES, *EXTENSIONS, *_FIELDS, "witness", "affine", "conv", "max", "bumps"]:
        assert f"['{name}', " in text and f'`["{name}", ' in page, name


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("square", []),
        ("use", ["cells"]),
        ("digest", ["bounds"]),
        ("bounds-branch", ["cells", "bounds"]),
        ("student-shared", ["interpolation"]),
    ],
)
def test_extensions_are_named_even_if_only_a_lemma_uses_them(name, used):
    assert extensions_used(vector(name)) == used
