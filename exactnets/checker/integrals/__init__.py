"""The extension `integrals`: exact values over cells, splitting an interval, and comparing integrands."""

from .polytopes import facets, has_interior, is_bounded, jacobian, moment, simplices
from .rules import RULES, between, require_tame
from .values import disjoint, enclose

__all__ = [
    "RULES", "between", "disjoint", "enclose", "facets", "has_interior", "is_bounded", "jacobian", "moment",
    "require_tame", "simplices",
]  # fmt: skip
