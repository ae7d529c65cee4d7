"""A statement as its paper would print it, so that a reader sees what was proved.

Read it in this order: terms, names, reading, equations, notations, pages, statements.
"""

from .notations import BREAK, LATEX, PLAIN, Notation, quote
from .pages import Page
from .statements import describe, describe_rows, named_nets

__all__ = [
    "BREAK",
    "LATEX",
    "PLAIN",
    "Notation",
    "Page",
    "describe",
    "describe_rows",
    "named_nets",
    "quote",
]
