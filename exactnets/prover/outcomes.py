"""The ways in which a search ends without a proof."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from exactnets.runtime.budget import OutOfTime, Undecided


class Counterexample(Exception):
    """The point was evaluated exactly, lies in the domain and violates the claim.

    A tactic may return it, or raise it from any depth.
    """

    def __init__(self, point: dict[Any, Any]) -> None:
        self.point = point


class Why(Enum):
    """From the most telling to the least."""

    TIME = auto()
    """The user's time limit passed."""
    OPEN = auto()
    """The method ran to its end, and more work would not help it."""
    TOO_LARGE = auto()
    """Something is past a stated limit."""
    SPENT = auto()
    """The tactic did all the work that it was allowed."""
    NOTHING = auto()
    """The method does not apply, or looked for a counterexample in vain."""


@dataclass(frozen=True)
class GaveUp:
    why: Why
    reason: str
    state: dict[int, Any] | None = None
    """Values of atoms at which the search saw no contradiction."""
    stuck: Any = None
    """For a whole statement, the `Stuck` that says where its proof stops. The reason does not repeat it."""

    def __bool__(self) -> Literal[False]:
        return False

    def as_error(self) -> Undecided:
        return (OutOfTime if self.why is Why.TIME else Undecided)(self.reason)
