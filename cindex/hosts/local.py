"""The `Host` for a toolchain on the local machine. hosts/host.py documents the members."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from cindex.base.files import file_stamp
from cindex.hosts.host import NOT_STARTED, TIMED_OUT, ProcessResult, RemoteLaunch


class LocalHost:
    location_phrase = "on this machine"
    identity = ""
    is_reachable = True
    can_fetch_dependencies = True
    uses_local_system_headers = True
    applies_path_map = False

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()

    @property
    def environment(self) -> Mapping[str, str]:
        return os.environ

    def require_reachable(self) -> None:
        pass

    def run(
        self,
        arguments: Sequence[str],
        *,
        cwd: str | None = None,
        environment: Mapping[str, str] | None = None,
        timeout: float | None = None,
        log: Path | None = None,
    ) -> ProcessResult:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w+b") if log else tempfile.TemporaryFile() as output:
            try:
                # In a new session the program cannot prompt, and can be killed with its children.
                process = subprocess.Popen(
                    arguments,
                    cwd=cwd,
                    env={**os.environ, **(environment or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                message = f"{error.filename or arguments[0]}: {error.strerror}"
                return ProcessResult(NOT_STARTED, message)
            status = self._wait(process, timeout)
            output.seek(0)
            return ProcessResult(status, os.fsdecode(output.read()))

    probe = run  # Only a remote host caches its probes.

    def stop(self) -> None:
        for process in list(self._running):
            _kill_session(process)

    def which(self, program: str) -> str | None:
        return shutil.which(program)

    def bundled_program_paths(self, program: str) -> list[str]:
        # Imported here: these modules load slowly, and most users have cmake and ninja on PATH.
        from importlib.util import find_spec
        from sysconfig import get_path, get_preferred_scheme

        spec = find_spec(program)
        packages = spec.submodule_search_locations if spec else None
        directories = [f"{package}/data/bin" for package in packages or ()]
        directories += [get_path("scripts"), get_path("scripts", get_preferred_scheme("user"))]
        return [f"{directory}/{program}" for directory in directories]

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(pattern))

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def file_stamp(self, path: str) -> str | None:
        return file_stamp(path)

    def can_access(self, local_path: str | Path) -> bool:
        return True

    def to_local(self, argument: str) -> str:
        return argument

    def to_remote(self, argument: str) -> str:
        return argument

    def local_copy(self, path: str, subdirectories: Sequence[str] = ()) -> str:
        return path

    def live_sync(self, directory: Path) -> AbstractContextManager[None]:
        return nullcontext()

    def remote_launch(self) -> RemoteLaunch | None:
        return None

    def interactive_command(
        self, arguments: Sequence[str], cwd: str, environment: Mapping[str, str], terminal: bool
    ) -> list[str]:
        variables = (f"{name}={value}" for name, value in environment.items())
        return ["sh", "-c", 'cd -- "$0" && exec env -- "$@"', cwd, *variables, *arguments]

    def _wait(self, process: subprocess.Popen[bytes], timeout: float | None) -> int:
        self._running.add(process)
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return TIMED_OUT
        finally:
            self._running.discard(process)
            _kill_session(process)
            process.wait()


def _kill_session(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
