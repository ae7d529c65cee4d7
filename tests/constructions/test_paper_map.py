"""The two pages on the first paper name what exists, and leave nothing out."""

import re
from pathlib import Path

from exactnets import constructions as c

ROOT = Path(__file__).parents[2]
PAGES = ROOT / "docs" / "papers"
MAP, ERRATA = ((PAGES / name).read_text(encoding="utf-8") for name in ("interpolation.md", "errata.md"))


def test_every_equation_and_statement_is_on_the_map():
    heads = " ".join(line.split("|")[1] for line in MAP.splitlines() if line.startswith("|"))
    names = [f"({k})" for k in range(1, 40)] + [f"Lemma {k}" for k in range(1, 8)]
    names += [f"Theorem {k}" for k in range(2, 7)] + ["Proposition 1", "Corollary 1"]
    assert [name for name in names if name not in heads] == []


def test_the_scripts_and_functions_named_exist():
    links = {(PAGES / link).resolve() for link in re.findall(r"\]\((\.\./[^)]+)\)", MAP + ERRATA)}
    assert all(link.is_file() for link in links)
    assert links >= set((ROOT / "proofs" / "errata").resolve().glob("*.py"))
    assert set(re.findall(r"`c\.(\w+)", MAP + ERRATA)) <= set(c.__all__)
