"""A copy of the checkout on a machine that shares no directory with this one.

Changes go there before each program and come back after it. A plain rsync each way would undo what
the user saves meanwhile, so both sides are compared with what they last agreed on, and rsync is
told which files to move. Where both have changed a file, ours stays.

Several commands may use the copy, such as `debug` beside a watcher. They take turns: what a running
program has written there looks, to anyone else, like a file that the user has deleted here.
"""

import os
import platform
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import quote

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.base.report import Reporter, last_line, pluralize
from cindex.hosts.remote.connection import Connection
from cindex.hosts.remote.listing import PRINT_FILES, File, file_at, parse_files, printing
from cindex.hosts.remote.sync_lock import Turns
from cindex.hosts.transports.ssh import Ssh
from cindex.workspace.checkout import STATE_DIRECTORY

_MARKER = f"{STATE_DIRECTORY}/copy-of"
_OUTPUTS = {STATE_DIRECTORY, ".cache", "compile_commands.json"}
# What both sides read. Of a Debug build that is only CMake's description of it: the rest is large.
_STATE_NEEDED = ("cmake", "deps", "handed", "bazel/targets", "debug/cmake.d/.cmake")
_FILES_WORTH_A_WORD = 100
_VANISHED, _BROKEN_STREAM = 24, (10, 12, 30, 255)  # rsync's exit statuses.


class Sync:
    def __init__(
        self, connection: Connection, root: Path, there: str, build: Path, report: Reporter
    ) -> None:
        assert isinstance(connection.transport, Ssh)
        self._connection, self._ssh = connection, connection.transport
        self._root, self._there = root, there
        self._build = os.path.relpath(build, root)
        self._needed = [self._build, *(f"{STATE_DIRECTORY}/{name}" for name in _STATE_NEEDED)]
        self._report = report
        self._lock = threading.Lock()
        self._agreed: dict[str, File] = {}
        self._made_there: set[str] = set()
        self._has_started = False
        self.turns = Turns(root / STATE_DIRECTORY / "copy.lock", self._tell_of_wait, self._forget)

    @contextmanager
    def around_program(self) -> Iterator[None]:
        with self.turns.ours():
            self.push()
            yield
            self.pull()

    def push(self, last: str | None = None) -> None:
        """With `last`, a directory: only if that has changed, and its files after all others."""
        with self.turns.ours(), self._lock:
            if not self._has_started:
                self._start()
            if last is None:
                self._send(dict(self._files_here("")), self._agreed)
                return
            inside, agreed = dict(self._files_here(last)), self._agreed_in(last)
            if any(not file.is_like(agreed.get(path)) for path, file in inside.items()):
                others = {
                    p: file for p, file in self._files_here("") if not p.startswith(f"{last}/")
                }
                self._send(others, self._agreed.keys() - agreed)
                self._send(inside, agreed)

    def pull(self, directory: str = "") -> None:
        with self._lock:
            files = self._files_there(directory, with_git=False)
            gone = sorted(self._agreed_in(directory).keys() - files.keys(), reverse=True)
            for path in gone:
                if not is_within(path, ".git"):
                    self._remove_here(path)
            changed = [path for path, file in files.items() if self._is_news(path, file)]
            self._made_there.update(path for path in changed if path not in self._agreed)
            self._rsync(changed, "far:.", "./")
            for path in changed:
                if file := file_at(f"{self._root}/{path}"):
                    self._agreed[path] = file

    def _tell_of_wait(self) -> None:
        self._report.say(f"Waiting for another cindex that is using the copy {self._ssh.place}")

    def _forget(self) -> None:
        """Another command may have changed the copy, so the next push lists it again."""
        self._has_started = False

    def _start(self) -> None:
        """Files are deleted in the copy, so it must be one that we made for this checkout."""
        for has_rsync, place in (
            (shutil.which("rsync"), "on this machine"),
            (self._connection.run("command -v rsync").ok, self._ssh.place),
        ):
            if not has_rsync:
                raise CindexError(
                    f"{self._ssh.name} shares no directory with us, and there is no rsync {place}.",
                    "Install rsync on both machines.",
                )
        ours, directory = quote(f"{platform.node()}:{self._root}"), quote(self._there)
        script = f"""mkdir -p {directory} && cd {directory} || exit
        [ -z "$(ls -A)" ] && mkdir {STATE_DIRECTORY} && printf %s {ours} > {_MARKER}
        [ "$(cat {_MARKER})" = {ours} ]"""
        if not self._connection.run(script).ok:
            raise CindexError(
                f"The checkout cannot be copied to {self._there} {self._ssh.place}: it holds other"
                " files, or may not be written to.",
                f"Name a new or empty directory there with --map THERE={quote(str(self._root))}",
            )
        self._agreed = self._files_there("", with_git=True)
        self._has_started = True

    def _send(self, files: dict[str, File], known: Iterable[str]) -> None:
        gone = [p for p in known if p not in files or files[p].kind != self._agreed[p].kind]
        if gone:
            self._connection.run(f"cd {quote(self._there)} && {printing(gone)} | xargs -0 rm -rf")
        for path in gone:
            del self._agreed[path]
        changed = {p: file for p, file in files.items() if not file.is_like(self._agreed.get(p))}
        if len(changed) >= _FILES_WORTH_A_WORD:
            self._report.say(f"Copying {pluralize(len(changed), 'file')} to {self._ssh.name}")
        self._rsync(list(changed), "./", "far:.")
        self._agreed |= changed

    def _is_news(self, path: str, file: File) -> bool:
        agreed = self._agreed.get(path)
        return not file.is_like(agreed) and self._is_unchanged_here(path)

    def _is_unchanged_here(self, path: str) -> bool:
        now = file_at(f"{self._root}/{path}")
        return now.is_like(self._agreed.get(path)) if now else path not in self._agreed

    def _remove_here(self, path: str) -> None:
        """A file of the user's stays, and is sent again."""
        is_made = path in self._made_there or path.startswith(f"{STATE_DIRECTORY}/")
        if (is_made or path.startswith(f"{self._build}/")) and self._is_unchanged_here(path):
            with suppress(OSError):
                (os.rmdir if self._agreed[path].kind == "d" else os.unlink)(self._root / path)
        del self._agreed[path]

    def _agreed_in(self, directory: str) -> dict[str, File]:
        prefix = os.path.join(directory, "")
        return {path: file for path, file in self._agreed.items() if path.startswith(prefix)}

    def _is_left_out(self, path: str) -> bool:
        return path.partition("/")[0] in _OUTPUTS and not any(
            is_within(path, each) or is_within(each, path) for each in self._needed
        )

    def _files_here(self, directory: str) -> Iterator[tuple[str, File]]:
        with suppress(OSError):
            for name in os.listdir(self._root / directory):
                path = os.path.join(directory, name)
                if self._is_left_out(path) or not (file := file_at(f"{self._root}/{path}")):
                    continue
                yield path, file
                if file.kind == "d" and (directory or not self._is_another_build(path)):
                    yield from self._files_here(path)

    def _is_another_build(self, directory: str) -> bool:
        has = (self._root / directory).joinpath
        is_build = has("CMakeCache.txt").exists() and not has("CMakeLists.txt").exists()
        return is_build and not is_within(self._build, directory)

    def _files_there(self, directory: str, with_git: bool) -> dict[str, File]:
        start = quote(os.path.join(self._there, directory))
        skip = "" if with_git else "-path ./.git -prune -o"
        listed = self._connection.run(
            f"cd {start} || exit 2; find . -mindepth 1 {skip} {PRINT_FILES}"
        )
        if listed.status > 1 and not directory:
            raise CindexError(
                f"{self._there} {self._ssh.place} was removed while it was in use.", "Build again."
            )
        files = (
            (os.path.join(directory, p), file) for p, file in parse_files(listed.output).items()
        )
        return {path: file for path, file in files if not self._is_left_out(path)}

    def _rsync(self, paths: list[str], source: str, destination: str) -> None:
        if not paths:
            return
        options = ["--links", "--perms", "--times", "--omit-dir-times", "--ignore-times"]
        options += ["--compress", "--from0", "--files-from=-", "--ignore-missing-args"]
        # Going to the directory first spares its name the quoting, which differs between releases.
        options += [
            f"--rsh={self._ssh.rsync_shell()}",
            f"--rsync-path=cd {quote(self._there)} && rsync",
        ]
        finished = subprocess.run(
            ["rsync", *options, source, destination],
            cwd=self._root,
            input=os.fsencode("".join(f"./{path}\0" for path in paths)),
            capture_output=True,
        )
        complaint = last_line(os.fsdecode(finished.stderr).partition("rsync error:")[0])
        if finished.returncode in _BROKEN_STREAM:
            raise self._ssh.lost(complaint)
        if finished.returncode not in (0, _VANISHED):
            raise CindexError(
                f"Copying between the checkout and {self._ssh.name} failed: {complaint}.",
                f"Check the permissions and the free space, here and in {self._there} there.",
            )
