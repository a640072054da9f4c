"""The transport for `--container`, which uses `docker exec` or `podman exec`."""

import os
import re
import shlex
import shutil
import subprocess

from msgspec import Struct

from cindex.base.errors import CindexError
from cindex.base.report import last_line
from cindex.base.state_files import OsString, parse_json
from cindex.hosts.transports.transport import HostUnreachable, Transport

_ENGINES = ("docker", "podman")
_CONTAINER_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_NO_SUCH_CONTAINER = re.compile(r"no such (container|object)", re.IGNORECASE)


class _ContainerState(Struct, rename="pascal"):
    running: bool = False
    paused: bool = False


class _ContainerConfig(Struct, rename="pascal"):
    image: str | None = None


class _ContainerMount(Struct, rename="pascal"):
    destination: OsString
    source: OsString | None = None
    type: str = "bind"

    def local_directory(self) -> str | None:
        """None for a volume, and for a directory of another machine, such as Docker Desktop's."""
        if self.type == "bind" and self.source and os.access(self.source, os.R_OK):
            return os.path.realpath(self.source)
        return None


class ContainerInfo(Struct, rename="pascal"):
    """The output of `docker inspect` or `podman inspect`."""

    state: _ContainerState
    image: str = ""
    config: _ContainerConfig | None = None
    mounts: list[_ContainerMount] | None = None

    def local_directories(self) -> dict[str, str | None]:
        return {os.path.normpath(m.destination): m.local_directory() for m in self.mounts or ()}


class _EngineError(Exception):
    """The container engine gave no usable answer. The message is the reason."""


class ContainerTransport(Transport):
    def __init__(self, container: str, timeout: float) -> None:
        if not _CONTAINER_NAME.fullmatch(container):
            raise CindexError(
                f"{container!r} is not the name of a container.",
                "Give a container name from `docker ps` or `podman ps`, not an image name.",
            )
        super().__init__(f"the container {container}")
        self.may_prompt = False
        self._container = container
        self._timeout = timeout
        self.engine: str = _ENGINES[0]

    def open(self) -> None:
        self.engine, info = self.find_container()
        if info.state.paused or not info.state.running:
            condition, verb = ("paused", "unpause") if info.state.paused else ("stopped", "start")
            raise HostUnreachable(
                f"The container {self._container} is {condition}.",
                f"Run `{self.engine} {verb} {self._container}`, and build again.",
            )
        self.image_id = info.image.removeprefix("sha256:")
        self.image_name = info.config.image if info.config else None
        self.mounts = info.local_directories()

    def shell_command(self, user: str | None, terminal: bool = False) -> list[str]:
        flags = ["-t", "-i"] if terminal else ["-i"]
        if user:
            flags += ["--user", user]
        return [self.engine, "exec", *flags, self._container, "sh"]

    def script_command(self, user: str | None, terminal: bool) -> list[str]:
        return [*self.shell_command(user, terminal), "-c"]

    def start_error(self, reason: str) -> HostUnreachable:
        reason = reason or "it exited at once"
        return HostUnreachable(
            f"{self.engine} did not start a shell {self.location_phrase}: {reason}.",
            f"Check that `{self.engine} exec {self._container} sh -c pwd` works.",
        )

    def not_mounted_error(self, directory: str) -> CindexError:
        mounted = ", ".join(f"{local} at {point}" for point, local in self.mounts.items() if local)
        volume = shlex.quote(f"{directory}:/{os.path.basename(directory)}")
        return CindexError(
            f"{directory} is not mounted {self.location_phrase}, which mounts "
            f"{mounted or 'no local directory'}.",
            f"Create the container again with `{self.engine} run -v {volume} ...`.",
        )

    def find_container(self) -> tuple[str, ContainerInfo]:
        """Return the engine and its container. Of two with this name, prefer a running one."""
        engines = list(filter(shutil.which, _ENGINES))
        if not engines:
            raise HostUnreachable(
                "Neither docker nor podman is on PATH.",
                "Install one of them, or give another command that enters the container in --exec.",
            )
        stopped, failures = [], {}
        for engine in engines:
            try:
                info = self._inspect(engine)
            except _EngineError as error:
                failures[engine] = str(error)
                continue
            if info and info.state.running:
                return engine, info
            if info:
                stopped.append((engine, info))
        if stopped:
            return stopped[0]
        raise self._not_found_error(engines, failures)

    def _inspect(self, engine: str) -> ContainerInfo | None:
        """None if the engine has no container of this name."""
        command = [engine, "inspect", "--type", "container", self._container]
        try:
            result = subprocess.run(command, input=b"", capture_output=True, timeout=self._timeout)
        except subprocess.TimeoutExpired as error:
            raise _EngineError(f"it was silent for {self._timeout:g} seconds") from error
        if result.returncode:
            stderr = os.fsdecode(result.stderr)
            if _NO_SUCH_CONTAINER.search(stderr):
                return None
            raise _EngineError(last_line(stderr) or "`inspect` failed")
        try:
            return parse_json(result.stdout, list[ContainerInfo])[0]
        except (ValueError, IndexError) as error:
            raise _EngineError("the output of `inspect` describes no container") from error

    def _not_found_error(self, engines: list[str], failures: dict[str, str]) -> HostUnreachable:
        causes = [f"The {name} engine does not answer: {why}." for name, why in failures.items()]
        steps = [f"Start {name}, and check that `{name} ps` works." for name in failures]
        if working := [name for name in engines if name not in failures]:
            causes.append(f"No container is named {self._container} in {' or '.join(working)}.")
            steps.append(f"`{working[0]} ps --all` lists the names.")
        return HostUnreachable(" ".join(causes), " ".join(steps))
