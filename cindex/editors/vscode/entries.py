"""The parts that tasks and launches are made of."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cindex.base.files import is_within
from cindex.context import Context
from cindex.editors.programs import cindex_command

Entry = dict[str, Any]

DIRECTORY = "${workspaceFolder}"

_SETUP = ("-enable-pretty-printing", "-gdb-set breakpoint pending on")


@dataclass
class Entries:
    launches: list[Entry] = field(default_factory=list)
    compounds: list[Entry] = field(default_factory=list)
    tasks: list[Entry] = field(default_factory=list)


def named(title: str) -> str:
    return f"cindex: {title}"


def cindex_task(title: str, words: Sequence[str], matchers: Sequence[object]) -> Entry:
    """Of the type `process`, so that no shell sees its words."""
    program, *before = cindex_command()
    return {
        "label": named(title),
        "type": "process",
        "command": program,
        "args": [*before, "-C", DIRECTORY, *words],
        "problemMatcher": list(matchers),
    }


def on_host(context: Context, path: object) -> str:
    """A path of ours as the debugger must be given it."""
    host, workspace = context.host, context.workspace
    if host.is_remote or not is_within(str(path), workspace.root):
        return host.to_remote(str(path))
    return DIRECTORY + str(path).removeprefix(str(workspace.root))


def gdb_launch(context: Context, title: str, gdb: str, program: str, **more: object) -> Entry:
    directory = on_host(context, context.workspace.root)
    return _cppdbg(context, title, gdb, request="launch", program=program, cwd=directory, **more)


def gdb_attach(context: Context, title: str, gdb: str, program: str) -> Entry:
    picker = "${command:pickRemoteProcess}" if context.host.is_remote else "${command:pickProcess}"
    return _cppdbg(context, title, gdb, request="attach", program=program, processId=picker)


def shell_word(word: str) -> str:
    """cppdbg hands a program's arguments to a shell, quoting only those with spaces, and naively.

    It leaves alone a word that starts with a double quote.
    """
    is_plain = re.fullmatch(r"[\w./=+-]+", word)
    return word if is_plain else '"' + re.sub(r'([$`"\\])', r"\\\1", word) + '"'


def _cppdbg(context: Context, title: str, gdb: str, **particulars: object) -> Entry:
    host, root = context.host, str(context.workspace.root)
    entry: Entry = {"name": named(title), "type": "cppdbg", **particulars, "MIMode": "gdb"}
    sources = dict(context.settings.path_map)
    if entrance := host.remote_launch():
        entry["pipeTransport"] = _transport(entrance.shell, gdb)
        sources |= entrance.directories
    else:
        entry["miDebuggerPath"] = gdb
    entry["setupCommands"] = [{"text": text, "ignoreFailures": True} for text in _SETUP]
    moved = {there: DIRECTORY if here == root else here for there, here in sources.items()}
    return entry | {"sourceFileMap": moved} if moved else entry


def _transport(shell: list[str], gdb: str) -> Entry:
    """cppdbg joins the words, with quotes around those that have spaces, and .NET splits them."""
    program, *words = shell
    return {
        "pipeCwd": DIRECTORY,
        "pipeProgram": program,
        "pipeArgs": list(map(_for_dotnet, words)),
        "debuggerPath": _for_dotnet(shlex.quote(gdb)),
    }


def _for_dotnet(word: str) -> str:
    return re.sub(r'(\\*)"', r'\1\1\\"', word)
