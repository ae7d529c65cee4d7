"""The working precision of Arb's balls.

FLINT has one precision for the whole process. So threads take turns, each at the precision that it asked for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, local

from flint import ctx

SERIES_TERMS = 10
_TURN_SECONDS = 0.002

_turn = Condition()
_wanted: list[None] = []
"""An entry for each block that is open or waits to open, in any thread."""


class _Thread(local):
    outer: tuple[tuple[int, int], ...] = ()
    """The settings that this thread's open blocks will restore, outermost first."""


_mine = _Thread()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Balls have this many bits in the block. A long block must call `give_way` now and then."""
    _wanted.append(None)
    try:
        with _turn:
            _mine.outer += ((ctx.prec, ctx.cap),)
            try:
                ctx.prec, ctx.cap = bits, SERIES_TERMS
                yield
            finally:
                (ctx.prec, ctx.cap), _mine.outer = _mine.outer[-1], _mine.outer[:-1]
    finally:
        _wanted.pop()


def working_bits() -> int:
    return int(ctx.prec)


def give_way() -> None:
    """Let other threads have a turn, if any want one."""
    if 0 < len(_mine.outer) < len(_wanted):
        settings = ctx.prec, ctx.cap
        ctx.prec, ctx.cap = _mine.outer[0]
        _turn.wait(_TURN_SECONDS)
        ctx.prec, ctx.cap = settings
