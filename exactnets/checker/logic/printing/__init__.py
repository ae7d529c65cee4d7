"""A statement as its paper would print it, so that a reader sees what was proved.

Read it in this order: terms, names, reading, notations, pages, statements.
"""

from .notations import BREAK, LATEX, PLAIN, Notation, is_long, latex_text, quote
from .pages import Page
from .statements import describe, named_nets

__all__ = [
    "BREAK",
    "LATEX",
    "PLAIN",
    "Notation",
    "Page",
    "describe",
    "is_long",
    "latex_text",
    "named_nets",
    "quote",
]
