"""Launches that lead from Python into the C++ behind it."""

import os
from collections.abc import Sequence

from cindex.base.files import digest
from cindex.context import Context
from cindex.debugging.python import dump_directory
from cindex.debugging.scripts import script_path
from cindex.editors.vscode.entries import (
    DIRECTORY,
    Entries,
    Entry,
    cindex_task,
    gdb_attach,
    gdb_launch,
    named,
    on_host,
    shell_word,
)

_DEBUGPYS_USUAL_PORT = 5678
# Below the ports that the kernel hands out.
_PORTS = range(20000, 30000)
# No quoting of `${file}` holds for every name, but that of a variable does.
_SCRIPT = '"$CINDEX_SCRIPT"'
_SCRIPT_VARIABLE = [{"name": "CINDEX_SCRIPT", "value": "${relativeFile}"}]


def add_python(context: Context, entries: Entries, python: str, frameworks: Sequence[str]) -> None:
    gdb = context.host.which("gdb")
    if not gdb:
        context.report.warn(
            f"there is no gdb {context.host.description}: install it to stop in C++"
        )
    add = _add_remote if context.host.is_remote else _add_local
    add(context, entries, python, gdb or "/usr/bin/gdb")
    entries.launches.append(gdb_attach(context, "attach gdb to Python", gdb or "gdb", python))
    if "tensorflow" not in frameworks:
        return
    if context.host.is_remote:
        entries.tasks.append(cindex_task("tfdbg", ["debug", "tf", "${file}"], []))
    else:
        runner, dumps = str(script_path("under_tfdbg")), on_host(context, dump_directory(context))
        launch = _debugpy_launch("TensorFlow file under tfdbg", python, runner)
        entries.launches.append(launch | {"args": [dumps, "${file}"]})


def _add_local(context: Context, entries: Entries, python: str, gdb: str) -> None:
    """For both languages gdb starts Python, so there is no process to pick and none to attach."""
    entries.launches.append(_debugpy_launch("Python file", python, "${file}"))
    port = _PORTS[int(digest(os.fsencode(context.workspace.root)), 16) % len(_PORTS)]
    words = [shell_word(str(script_path("join_debugpy"))), str(port), _SCRIPT]
    halves = [
        _debugpy_attach("Python half", listen={"host": "127.0.0.1", "port": port}),
        gdb_launch(context, "C++ half", gdb, python, args=words, environment=_SCRIPT_VARIABLE),
    ]
    entries.launches += [half | {"presentation": {"hidden": True}} for half in halves]
    names = [half["name"] for half in halves]
    entries.compounds.append(
        {"name": named("Python file and its C++"), "configurations": names, "stopAll": True}
    )


def _add_remote(context: Context, entries: Entries, python: str, gdb: str) -> None:
    """debugpy has no transport but a port, which the user must open or forward."""
    roots = {"localRoot": DIRECTORY, "remoteRoot": on_host(context, context.workspace.root)}
    address = {"host": "127.0.0.1", "port": _DEBUGPYS_USUAL_PORT}
    entries.launches += [
        _debugpy_attach("attach to debugpy", connect=address, pathMappings=[roots]),
        gdb_launch(
            context, "Python file's C++", gdb, python, args=[_SCRIPT], environment=_SCRIPT_VARIABLE
        ),
    ]


def _debugpy_launch(title: str, python: str, program: str) -> Entry:
    return {
        "name": named(title),
        "type": "debugpy",
        "request": "launch",
        "program": program,
        "python": python,
        "cwd": DIRECTORY,
        "console": "integratedTerminal",
        "justMyCode": False,
    }


def _debugpy_attach(title: str, **how: object) -> Entry:
    return {
        "name": named(title),
        "type": "debugpy",
        "request": "attach",
        **how,
        "justMyCode": False,
    }
