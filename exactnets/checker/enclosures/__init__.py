"""The extension `enclosures`: all that the checker knows of exp, log, sin, cos, tanh, arctan and powers.

Read it in this order: values, derivatives, models, rules, laws.
"""

from ..logic import Rule
from .laws import LAWS, instance_of, law
from .models import Box, Unbounded
from .rules import MAX_AXES, MAX_ORDER, MAX_UNIT_BITS, enclose, left_open, remainder, taylor
from .values import span

RULES: dict[str, Rule] = {"enclose": enclose, "taylor": taylor, "law": law}

__all__ = [
    "LAWS", "MAX_AXES", "MAX_ORDER", "MAX_UNIT_BITS", "Box", "Unbounded", "enclose", "instance_of", "law", "left_open",
    "remainder", "span", "taylor", "RULES",
]  # fmt: skip
