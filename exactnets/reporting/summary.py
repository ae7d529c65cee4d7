"""One line for each statement, with the strongest evidence among its rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from exactnets.reporting.rows import KINDS, Row
from exactnets.reporting.scope import ALL_SIZES, FIXED_SIZE, LISTED_NETS, SOME_SIZES

# In order of strength. Whatever went wrong comes first, so that nothing hides it.
_FAULTS = ("error", "refuted", "failed", "unknown")
_PROOFS = {
    # A line has the star if any of its general rows does.
    SOME_SIZES: "proved, all sizes*",
    ALL_SIZES: "proved, all sizes",
    FIXED_SIZE: "proved, fixed size",
    LISTED_NETS: "proved, listed nets",
}
_ORDER = [*_FAULTS, *_PROOFS.values(), *KINDS]
LEGEND = "* that meet the conditions of the statement"


@dataclass(frozen=True)
class Line:
    statement: str
    title: str
    evidence: str
    first: int
    """The number of its first row in the whole table."""
    strongest: Row
    uncertified: str
    """How many of its other rows have each kind of evidence short of a proof."""
    up_to: tuple[str, ...]


def summarise(
    rows: Iterable[tuple[str, Row]], titles: Mapping[tuple[str, str], str]
) -> dict[str, list[Line]]:
    """Each row comes with the heading of its script. Statements with a title lead, in the order of the titles."""
    parts: dict[tuple[str, str], dict[int, Row]] = {name: {} for name in titles}
    for number, (heading, row) in enumerate(rows, 1):
        parts.setdefault((heading, row.statement), {})[number] = row
    groups = defaultdict(list)
    for (heading, statement), numbered in parts.items():
        if numbered:
            best, *others = sorted(numbered.values(), key=lambda row: _ORDER.index(_evidence(row)))
            kinds = Counter(
                row.verdict for row in others if row.verdict in KINDS and row.verdict != best.verdict
            )
            uncertified = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
            steps = tuple(dict.fromkeys(row.up_to for row in numbered.values() if row.up_to))
            title = titles.get((heading, statement), "")
            groups[heading].append(
                Line(statement, title, _evidence(best), min(numbered), best, uncertified, steps)
            )
    return dict(groups)


def _evidence(row: Row) -> str:
    if row.verdict != "proved":
        return row.verdict
    return next(words for reach, words in _PROOFS.items() if row.scope.startswith(reach))
