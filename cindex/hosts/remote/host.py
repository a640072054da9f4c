"""Running programs on the far side, which needs only a shell and GNU's file tools."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shlex import join, quote

from cindex.base.errors import CindexError
from cindex.base.files import digest, is_within
from cindex.base.report import Reporter
from cindex.hosts.host import NOT_STARTED, ProcessResult, RemoteLaunch
from cindex.hosts.remote.context import Visit
from cindex.hosts.transports.transport import OutOfReach, Transport
from cindex.workspace.checkout import Workspace
from cindex.workspace.settings import Settings

_SECONDS_BETWEEN_RELAYS = 0.05
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_WILDCARD = re.compile(r"(\[[!\w*?\[-]+\]|[*?])")


class RemoteHost:
    """It connects when it is first needed."""

    is_remote = True

    def __init__(
        self, transport: Transport, workspace: Workspace, settings: Settings, report: Reporter
    ) -> None:
        self.description = transport.place
        self._root = workspace.root
        self._begin = partial(Visit, transport, workspace, settings, report)
        self._current: Visit | None = None
        self._beginning = threading.Lock()

    @property
    def identity(self) -> str:
        layout = self._visit.layout
        return digest(os.fsencode(repr((layout.system, sorted(layout.own.values())))))

    @property
    def is_reachable(self) -> bool:
        try:
            return self._visit.is_connected
        except OutOfReach:
            return False

    @property
    def environment(self) -> Mapping[str, str]:
        return self._visit.layout.environment

    def require_reachable(self) -> None:
        self._visit.connection()

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        log: Path | None = None,
    ) -> ProcessResult:
        script, visit = self._script(arguments, cwd, environment), self._visit
        with visit.changing_files():
            finished = visit.connection().run(script, timeout)
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(os.fsencode(finished.output))
        return finished

    def probe(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> ProcessResult:
        script = self._script(arguments, cwd, environment)
        return self._visit.ask(script, timeout, self._names_checkout(*arguments, cwd or ""))

    def which(self, program: str) -> str | None:
        if "/" in program:
            return program if self._ask_about(program, '[ -f "$1" ] && [ -x "$1" ]').ok else None
        # `command -v` would name the shell's own `test` and `echo` without a path.
        script = """set -f; IFS=:; for each in $PATH; do
            [ -f "$each/$1" ] && [ -x "$each/$1" ] && printf %s "$each/$1" && exit
        done"""
        return self._ask_about(program, script).output or None

    def glob(self, pattern: str) -> list[str]:
        parts = _WILDCARD.split(self.to_remote(pattern))
        word = "".join(part if at % 2 else quote(part) for at, part in enumerate(parts))
        script = rf"""for each in {word}; do [ -e "$each" ] && printf '%s\0' "$each"; done"""
        found = self._visit.ask(script, of_checkout=self._names_checkout(pattern))
        return sorted(found.output.split("\0")[:-1])

    def exists(self, path: str) -> bool:
        here = self._visit.shared.path_here(path)
        if here and is_within(here, self._root) and not os.path.islink(here):
            return os.path.exists(here)
        return self._ask_about(path, '[ -e "$1" ]').ok

    def real_path(self, path: str) -> str:
        return self._ask_about(path, 'readlink -m -- "$1"').output.removesuffix("\n") or path

    def stamp(self, path: str) -> str | None:
        return self._ask_about(path, 'find -H "$1" -maxdepth 0 -printf %s:%T@').output or None

    def to_local(self, word: str) -> str:
        return self._visit.shared.here(word)

    def to_remote(self, word: str) -> str:
        return self._visit.shared.there(word)

    def local_copy(self, path: str, parts: Sequence[str] = ()) -> str:
        return self._visit.fetch(path, parts)

    @contextmanager
    def live_sync(self, directory: Path) -> Iterator[None]:
        visit, ended = self._visit, threading.Event()
        if not (sync := visit.sync):
            yield
            return
        inside, failures = str(directory.relative_to(self._root)), list[CindexError]()

        def relay() -> None:
            try:
                while not ended.wait(_SECONDS_BETWEEN_RELAYS):
                    sync.pull(inside)
                    sync.push(last=inside)
            except CindexError as failure:
                failures.append(failure)
                visit.connection().close()  # The program would wait for ever.

        with sync.turns.ours():
            sync.push()
            thread = threading.Thread(target=relay)
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()
                if failures:
                    raise failures[0]

    def remote_launch(self) -> RemoteLaunch | None:
        layout, connection = self._visit.layout, self._visit.connection()
        directories = {there: here for there, here in layout.directories.items() if here}
        directories |= {there: here for here, there in layout.own.items()}
        transport = connection.transport
        shell = transport.line_command(connection.user, terminal=False)
        return RemoteLaunch(shell, directories, transport.engine, transport.image_name)

    def interactive_command(
        self, arguments: Sequence[str], cwd: str, environment: Mapping[str, str], terminal: bool
    ) -> list[str]:
        visit, connection = self._visit, self._visit.connection()
        if visit.sync:
            visit.sync.push()
        start = connection.transport.line_command(connection.user, terminal)
        return [*start, self._line(arguments, cwd, environment, launcher="")]

    def stop(self) -> None:
        visit, self._current = self._current, None
        if visit:
            visit.end()

    @property
    def _visit(self) -> Visit:
        with self._beginning:
            self._current = self._current or self._begin()
            return self._current

    def _names_checkout(self, *words: str) -> bool:
        return any(self._visit.root in self.to_remote(word) for word in words)

    def _ask_about(self, path: str, script: str) -> ProcessResult:
        script = f"exec 2>/dev/null; set -- {quote(self.to_remote(path))}; {script}"
        return self._visit.ask(script, of_checkout=self._names_checkout(path))

    def _script(
        self, arguments: Sequence[str], cwd: str | None, environment: Mapping[str, str] | None
    ) -> str:
        # In a session of its own it can be killed with its children.
        line = self._line(arguments, cwd, environment, launcher="$launcher")
        return f"exec 2>&1; launcher=$(command -v setsid); {line}"

    def _line(
        self,
        arguments: Sequence[str],
        cwd: str | None,
        environment: Mapping[str, str] | None,
        launcher: str,
    ) -> str:
        words = list(map(self.to_remote, arguments))
        if os.path.basename(words[0]) == "sh" and words[1:2] == ["-c"]:
            words[2] = arguments[2]  # A build's own line, written over there.
        variables = {**self._visit.layout.additions, **(environment or {})}
        exports = []
        for name, value in variables.items():
            if _VARIABLE.fullmatch(name):
                exports.append(f"export {name}={quote(self.to_remote(value))}")
            else:
                words = ["env", "--", f"{name}={self.to_remote(value)}", *words]
        enter = f"cd -- {quote(self.to_remote(cwd or '/'))} || exit {NOT_STARTED}"
        return "; ".join([enter, *exports, f"exec {launcher} {join(words)}"])
