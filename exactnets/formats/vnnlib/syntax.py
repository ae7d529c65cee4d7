"""From a query's file to nested lists of words that know their place in it."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

MAX_CHARACTERS = 2**26
MAX_DEPTH = 100
MAX_FORM_WORDS = 4_000_000

_WORD = r'[^\s()\[\];"]++'
# A comment, a bracket, a string, a word with its indices if it has any, or a stray character.
_SINGLE = rf';.*|[()]|"[^"\n]*"|{_WORD}(?:\s*\[[^\[\]();]*\])?|\S'
# Most forms are three words, and are quicker to read as one token.
_TOKEN = re.compile(rf"\(({_WORD}) ({_WORD}) ({_WORD})\)|{_SINGLE}")


class Source(NamedTuple):
    name: str
    text: str

    def error(self, position: int, cause: str) -> ValueError:
        line, column = self.text.count("\n", 0, position) + 1, position - self.text.rfind("\n", 0, position)
        return ValueError(f"{self.name}, line {line}, column {column}: {cause}")


class Form(NamedTuple):
    """A word, or a bracketed list of forms, whose `word` is empty."""

    position: int
    word: str
    items: tuple[Form, ...] = ()

    @property
    def head(self) -> str:
        return self.items[0].word if self.items else ""

    def __str__(self) -> str:
        return repr((self.word or f"({self.head} ...)")[:40])


_form: Callable[[tuple[int, str, tuple[Form, ...]]], Form] = partial(tuple.__new__, Form)
"""`Form`, in a third of the time."""


def read_source(path: Path) -> Source:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"{path} cannot be read ({error}); it must be UTF-8 text, or gzip of it if its name ends in .gz"
        ) from None
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{path} is past the limit of {MAX_CHARACTERS:,} characters for a query")
    return Source(str(path), text)


def commands(source: Source, tick: Callable[[], None]) -> Iterator[Form]:
    """The outermost forms, one at a time, so that a long file is never held as a tree."""
    unclosed: list[tuple[int, list[Form]]] = []
    words = 0
    for count, token in enumerate(_TOKEN.finditer(source.text)):
        word, position = token[0], token.start()
        if count % 4096 == 0:
            tick()
        if word[0] == ";":
            continue
        words = (words if unclosed else 0) + (5 if token.lastindex else 1)
        if word[0] == "(":
            if len(unclosed) >= MAX_DEPTH:
                raise source.error(position, f"brackets nest past the limit of {MAX_DEPTH}; flatten them")
            if word == "(":
                unclosed.append((position, []))
                continue
            at = token.start
            items = _form((at(1), token[1], ())), _form((at(2), token[2], ())), _form((at(3), token[3], ()))
            form = _form((position, "", items))
        elif not unclosed:
            cause = "this ) closes nothing" if word == ")" else f"expected ( but found {word[:40]!r}"
            raise source.error(position, f"{cause}; a query is a list of bracketed commands")
        elif word == ")":
            start, listed = unclosed.pop()
            form = _form((start, "", tuple(listed)))
        else:
            form = _form((position, word, ()))
        if not unclosed:
            yield form
        elif words > MAX_FORM_WORDS:
            raise source.error(unclosed[0][0], f"this command is past the limit of {MAX_FORM_WORDS:,} words")
        else:
            unclosed[-1][1].append(form)
    if unclosed:
        raise source.error(unclosed[-1][0], "this ( is never closed; the file may be truncated")
