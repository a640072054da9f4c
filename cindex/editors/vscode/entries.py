"""Collects the entries of tasks.json and launch.json. `cppdbg` is VS Code's adapter for gdb."""

import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from cindex.base.files import is_within
from cindex.context import Context
from cindex.editors.programs import cindex_command
from cindex.hosts.host import RemoteLaunch

WORKSPACE_FOLDER = "${workspaceFolder}"

# cindex finds its entries in the user's files by name, so this prefix and the titles must stay.
_NAME_PREFIX = "cindex: "
_GDB_SETUP = ("-enable-pretty-printing", "-gdb-set breakpoint pending on")
# cppdbg takes the first breakpoint that it did not set for `main`, and continues. Debian's Python
# has no symbol `main`, so without an earlier breakpoint the first stop in a kernel would be lost.
_BREAK_AT_ENTRY = "-break-insert -t -f __libc_start_main"


class VsCodeEntries:
    """Each `add_*` method makes an entry with the JSON fields `keys`. Most return its name."""

    def __init__(self, context: Context) -> None:
        self._context, self._host, self._root = context, context.host, context.workspace.root
        self.tasks: list[dict[str, Any]] = []
        self.task_inputs: list[dict[str, Any]] = []
        self.launches: list[dict[str, Any]] = []
        self.compounds: list[dict[str, Any]] = []

    @cached_property
    def remote(self) -> RemoteLaunch | None:
        """How to reach the container or SSH server that has the toolchain. None if it is local."""
        return self._host.remote_launch()

    def debugger_path(self, path: Path) -> str:
        """The path as the debugger sees it. A local checkout's root becomes ${workspaceFolder}."""
        if self.remote or not is_within(str(path), self._root):
            return self._host.to_remote(str(path))
        return WORKSPACE_FOLDER + str(path).removeprefix(str(self._root))

    def add_task(self, title: str, cindex_arguments: Sequence[str], **keys: object) -> str:
        """Add a task that runs cindex. Its type is `process`, so no shell reads the arguments."""
        program, *args = cindex_command()
        args += ["-C", WORKSPACE_FOLDER, *cindex_arguments]
        task = {"label": _NAME_PREFIX + title, "type": "process", "command": program, "args": args}
        self.tasks.append({**task, "problemMatcher": [], **keys})
        return _NAME_PREFIX + title

    def add_prompt(self, id: str, description: str) -> str:
        """Add a question that VS Code asks before a task. Returns the variable for the answer."""
        self.task_inputs.append({"id": id, "type": "promptString", "description": description})
        return f"${{input:{id}}}"

    def add_compound(self, title: str, **keys: object) -> None:
        self.compounds.append({"name": _NAME_PREFIX + title, **keys})

    def add_launch(self, title: str, **keys: object) -> str:
        self.launches.append({"name": _NAME_PREFIX + title, **keys})
        return _NAME_PREFIX + title

    def add_debugpy(self, title: str, request: str, **keys: object) -> str:
        return self.add_launch(title, type="debugpy", request=request, **keys, justMyCode=False)

    def add_gdb_launch(
        self, title: str, gdb: str, program: str, script: Path | None = None, **keys: object
    ) -> str:
        """`script` has gdb commands that set breakpoints."""
        cwd = self.debugger_path(self._root)
        return self._add_cppdbg(
            title, gdb, script, request="launch", program=program, cwd=cwd, **keys
        )

    def add_gdb_attach(self, title: str, gdb: str, program: str) -> str:
        pid = "${command:pickRemoteProcess}" if self.remote else "${command:pickProcess}"
        return self._add_cppdbg(title, gdb, request="attach", program=program, processId=pid)

    def _add_cppdbg(self, title: str, gdb: str, script: Path | None = None, **keys: object) -> str:
        keys["MIMode"] = "gdb"
        source_map = dict(self._context.settings.path_map)
        if remote := self.remote:
            keys["pipeTransport"] = {
                "pipeCwd": WORKSPACE_FOLDER,
                "pipeProgram": remote.shell[0],
                "pipeArgs": list(map(_escape_for_dotnet, remote.shell[1:])),
                "debuggerPath": _escape_for_dotnet(shlex.quote(gdb)),
            }
            source_map |= remote.directories
        else:
            keys["miDebuggerPath"] = gdb
        setup = [{"text": text, "ignoreFailures": True} for text in _GDB_SETUP]
        if script:
            setup.append({"text": _BREAK_AT_ENTRY, "ignoreFailures": True})
            setup.append({"text": f"source {self.debugger_path(script)}", "ignoreFailures": False})
            # By default, cppdbg shows a breakpoint that it did not set as an exception.
            keys["unknownBreakpointHandling"] = "stop"
        keys["setupCommands"] = setup
        if source_map:
            keys["sourceFileMap"] = {
                compiled_in: WORKSPACE_FOLDER if local == str(self._root) else local
                for compiled_in, local in source_map.items()
            }
        return self.add_launch(title, type="cppdbg", **keys)


def quote_for_cppdbg(argument: str) -> str:
    """Quote a program's argument for the shell that cppdbg passes it to.

    cppdbg itself only puts quotes around an argument with spaces, and escapes nothing. It leaves
    an argument alone if it starts with a double quote.
    """
    if re.fullmatch(r"[\w./=+-]+", argument):
        return argument
    return '"' + re.sub(r'([$`"\\])', r"\\\1", argument) + '"'


def _escape_for_dotnet(argument: str) -> str:
    """Escape double quotes: cppdbg joins `pipeArgs` as they are, and .NET splits them again."""
    return re.sub(r'(\\*)"', r'\1\1\\"', argument)
