"""From what follows --break to the locations that gdb understands."""

import os
import re
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.query.files import NothingFound
from cindex.query.locations import homes
from cindex.query.names import resolve
from cindex.store.database import Store

_LINE = re.compile(r"(.+?):(\d+)")
_PLACE = re.compile(r".+:\d+:\d+:?")
_WITHOUT_CODE = {"namespace", "class", "struct", "union", "enum", "enumerator", "field", "macro"}
_WITHOUT_CODE |= {"variable", "typedef", "alias", "concept"}


@dataclass(frozen=True)
class Breakpoint:
    location: str
    places: tuple[str, ...] = ()
    """Where the index has its definitions, for when gdb doesn't know it by that name."""


def breakpoints_for(context: Context, text: str) -> list[Breakpoint]:
    """A name, FILE:LINE or FILE:LINE:COLUMN. What the index doesn't know is left to gdb."""
    is_place = bool(_PLACE.fullmatch(text))
    if not is_place and (line := _LINE.fullmatch(text)):
        return [Breakpoint(_line_of(context, line[1], int(line[2])))]
    names_overload = "(" in text or "<" in text.partition("operator")[0]
    if not is_place and (names_overload or not context.workspace.index.is_file()):
        return [Breakpoint(text)]
    try:
        return _from_index(context, text)
    except NothingFound as reason:
        if is_place:
            raise CindexError(
                str(reason), "Point at a function's name, or give FILE:LINE."
            ) from None
        context.report.say(f"{reason} That is by the index: gdb will look in the libraries.")
        return [Breakpoint(text)]


def _from_index(context: Context, text: str) -> list[Breakpoint]:
    places: dict[str, list[str]] = {}
    with Store.reading(context.workspace) as store:
        symbols = resolve(store, text)
        functions = [symbol for symbol in symbols if symbol.kind not in _WITHOUT_CODE]
        if not functions:
            raise NothingFound(f"{text} is no function, but a {symbols[0].kind}.")
        for symbol in functions:
            known = places.setdefault(symbol.qualified, [])
            for home in homes(store, symbol):
                file = context.workspace.relative(home.file)
                context.report.say(f"Breaking at {symbol.qualified} ({file}:{home.line})")
                known.append(_line_of(context, home.file, home.line))
    return [Breakpoint(name, tuple(lines)) for name, lines in places.items()]


def _line_of(context: Context, file: str, line: int) -> str:
    """gdb matches the end of a path, so one from the root holds wherever the build was made."""
    if os.path.isfile(file):
        file = context.workspace.relative(os.path.realpath(file))
    quote = "" if re.fullmatch(r"[\w./+-]+", file) else "'" if '"' in file else '"'
    return f"{quote}{file}{quote}:{line}"
