"""The kernel: what statements mean, how they are printed, and the rules for logic, arithmetic and induction.

Read it in this order: polynomials, formulas, atoms, runs, loops, terms, nets, shapes, rules, theorems, printing.
"""

from .atoms import Atoms, Origin
from .formulas import Formula, equal, has_sign, join
from .loops import Loops
from .nets import write_out
from .polynomials import (
    MAX_BITS,
    Monomial,
    Poly,
    combine,
    degree,
    is_constant,
    is_short,
    key,
    multiply,
    negative,
    subtract,
)
from .printing import BREAK, LATEX, PLAIN, Notation, Page, describe, describe_rows, named_nets, quote
from .rules import RULES, Branches, Refutation, Rule, conclusion
from .runs import Family, Run
from .shapes import APPLYING, operands, require_shape
from .terms import Context, Evaluator, rank_of
from .theorems import obligations

__all__ = [
    "MAX_BITS", "RULES", "Atoms", "Branches", "Context", "Evaluator", "Formula", "Monomial", "Origin", "Poly",
    "Refutation", "Rule", "Run", "combine", "degree", "describe", "has_sign", "is_constant", "is_short", "join", "key",
    "multiply", "named_nets", "negative", "obligations", "operands", "quote", "require_shape", "subtract",
    "write_out", "APPLYING", "Family", "Loops", "conclusion", "equal", "rank_of",
    "BREAK", "LATEX", "PLAIN", "Notation", "Page",  "describe_rows",
]  # fmt: skip
