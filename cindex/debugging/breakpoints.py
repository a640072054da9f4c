"""Turns the argument of --break into locations that gdb understands."""

import os
import re
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.query.names import parse_position, resolve
from cindex.query.relations import main_declarations
from cindex.query.results import NothingFound
from cindex.store.database import NoIndex, Store

_FILE_AND_LINE = re.compile(r"(.+?):(\d+)")
_KINDS_WITHOUT_CODE = {"namespace", "class", "struct", "union", "enum", "enumerator", "field"}
_KINDS_WITHOUT_CODE |= {"macro", "variable", "typedef", "alias", "concept"}


@dataclass(frozen=True)
class Breakpoint:
    location: str
    definitions: tuple[str, ...] = ()
    """The FILE:LINE of each definition in the index, in case gdb does not know the name."""


def breakpoints_for(context: Context, text: str) -> list[Breakpoint]:
    """`text` is a name, FILE:LINE or FILE:LINE:COLUMN. A name not in the index is left to gdb."""
    position = parse_position(text)
    if position and position.column:  # gdb takes FILE:LINE, but only the index knows a column.
        try:
            return _from_index(context, text)
        except NothingFound as reason:
            next_step = "Point at a function's name, or give FILE:LINE."
            raise CindexError(str(reason), next_step) from None
    if match := _FILE_AND_LINE.fullmatch(text):
        return [Breakpoint(gdb_location(context, match[1], int(match[2])))]
    names_one_overload = "(" in text or "<" in text.partition("operator")[0]  # Not `operator<`.
    if names_one_overload:
        return [Breakpoint(text)]
    try:
        return _from_index(context, text)
    except NoIndex:
        return [Breakpoint(text)]
    except NothingFound as reason:
        context.report.say(f"{reason} gdb will look for the name in the loaded libraries.")
        return [Breakpoint(text)]


def _from_index(context: Context, text: str) -> list[Breakpoint]:
    locations: dict[str, list[str]] = {}
    with Store.reading(context.workspace) as store:
        symbols = resolve(store, text)
        functions = [symbol for symbol in symbols if symbol.kind not in _KINDS_WITHOUT_CODE]
        if not functions:
            raise NothingFound(f"{text} is a {symbols[0].kind}, not a function.")
        for function in functions:
            name = function.qualified_name
            locations.setdefault(name, [])
            declarations = main_declarations(store, function.id)
            for file, line in dict.fromkeys((each.file, each.line) for each in declarations):
                relative_file = context.workspace.relative(file)
                context.report.say(f"Breaking at {name} ({relative_file}:{line})")
                locations[name].append(gdb_location(context, file, line))
    return [Breakpoint(name, tuple(lines)) for name, lines in locations.items()]


def gdb_location(context: Context, file: str, line: int) -> str:
    """gdb matches the end of a path, so a relative path works wherever the program was built."""
    if os.path.isfile(file):
        file = context.workspace.relative(os.path.realpath(file))
    if not re.fullmatch(r"[\w./+-]+", file):
        file = f"'{file}'" if '"' in file else f'"{file}"'
    return f"{file}:{line}"
