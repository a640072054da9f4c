"""Adds the launches that debug a Python script, the C++ that it calls, or both at once."""

import os
from collections.abc import Sequence
from typing import Any

from cindex.base.files import digest
from cindex.context import Context
from cindex.debugging.python import tfdbg_dump_directory
from cindex.debugging.scripts import script_path
from cindex.editors.vscode.entries import WORKSPACE_FOLDER, VsCodeEntries, quote_for_cppdbg

_DEFAULT_DEBUGPY_PORT = 5678
# Each checkout gets one of these ports. They lie below the kernel's ephemeral ports.
_LOCAL_DEBUGPY_PORTS = range(20000, 30000)
# No way of quoting `${file}` suits every file name, so the name goes through the environment.
SCRIPT_ARGUMENT = '"$CINDEX_SCRIPT"'
SCRIPT_ENVIRONMENT: dict[str, Any] = {
    "environment": [{"name": "CINDEX_SCRIPT", "value": "${relativeFile}"}]
}
_IN_TERMINAL = {"cwd": WORKSPACE_FOLDER, "console": "integratedTerminal"}


def add_python_launches(
    context: Context, entries: VsCodeEntries, python: str, frameworks: Sequence[str]
) -> None:
    if not (gdb := context.host.which("gdb")):
        on_host = context.host.location_phrase
        context.report.warn(f"there is no gdb {on_host}: install it to stop in C++")
    add_launches = _add_remote_launches if entries.remote else _add_local_launches
    add_launches(context, entries, python, gdb or "/usr/bin/gdb")
    entries.add_gdb_attach("attach gdb to Python", gdb or "gdb", python)
    if "tensorflow" not in frameworks:
        return
    if entries.remote:
        entries.add_task("tfdbg", ["debug", "tf", "${file}"])
    else:
        dumps = entries.debugger_path(tfdbg_dump_directory(context))
        runner = str(script_path("under_tfdbg"))
        keys = {"program": runner, "args": [dumps, "${file}"], "python": python, **_IN_TERMINAL}
        entries.add_debugpy("TensorFlow file under tfdbg", "launch", **keys)


def _add_local_launches(context: Context, entries: VsCodeEntries, python: str, gdb: str) -> None:
    """Add a launch for Python alone, and a compound launch for both languages."""
    entries.add_debugpy("Python file", "launch", program="${file}", python=python, **_IN_TERMINAL)
    # gdb starts Python, which connects to VS Code's debugpy, so the user need not pick a process.
    checkout_hash = int(digest(os.fsencode(context.workspace.root)), 16)
    port = _LOCAL_DEBUGPY_PORTS[checkout_hash % len(_LOCAL_DEBUGPY_PORTS)]
    args = [quote_for_cppdbg(str(script_path("join_debugpy"))), str(port), SCRIPT_ARGUMENT]
    address = {"host": "127.0.0.1", "port": port}
    hidden: dict[str, Any] = {"presentation": {"hidden": True}}
    halves = [
        entries.add_debugpy("Python half", "attach", listen=address, **hidden),
        entries.add_gdb_launch("C++ half", gdb, python, args=args, **SCRIPT_ENVIRONMENT, **hidden),
    ]
    entries.add_compound("Python file and its C++", configurations=halves, stopAll=True)


def _add_remote_launches(context: Context, entries: VsCodeEntries, python: str, gdb: str) -> None:
    """Add one launch per language. debugpy needs a TCP port, which the user must forward."""
    remote_root = entries.debugger_path(context.workspace.root)
    mapping = {"localRoot": WORKSPACE_FOLDER, "remoteRoot": remote_root}
    address = {"host": "127.0.0.1", "port": _DEFAULT_DEBUGPY_PORT}
    entries.add_debugpy("attach to debugpy", "attach", connect=address, pathMappings=[mapping])
    args = [SCRIPT_ARGUMENT]
    entries.add_gdb_launch("Python file's C++", gdb, python, args=args, **SCRIPT_ENVIRONMENT)
