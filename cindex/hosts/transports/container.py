"""A docker or podman container."""

import json
import os
import re
import shlex
import shutil
import subprocess
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.report import last_line
from cindex.hosts.transports.transport import OutOfReach, Transport

_ENGINES = ("docker", "podman")
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_UNKNOWN = re.compile(r"no such (container|object)", re.IGNORECASE)


class Container(Transport):
    def __init__(self, container: str, timeout: float) -> None:
        if not _NAME.fullmatch(container):
            raise CindexError(
                f"{container!r} is not the name of a container.",
                "Give one of the names that `docker ps` or `podman ps` lists, and not an image's.",
            )
        super().__init__(f"the container {container}")
        self.may_prompt = False
        self._container = container
        self._timeout = timeout
        self.engine: str = _ENGINES[0]

    def open(self) -> None:
        facts = self.inspect()
        state = facts["State"]
        if state.get("Paused") or not state.get("Running"):
            condition, verb = ("paused", "unpause") if state.get("Paused") else ("stopped", "start")
            raise OutOfReach(
                f"The container {self._container} is {condition}.",
                f"Run `{self.engine} {verb} {self._container}`, and build again.",
            )
        self.image = str(facts.get("Image", "")).removeprefix("sha256:")
        self.image_name = facts["Config"].get("Image")
        self.mounts = mounts_of(facts)

    def shell_command(self, user: str | None) -> list[str]:
        as_user = ["--user", user] if user else []
        return [self.engine, "exec", "-i", *as_user, self._container, "sh"]

    def line_command(self, user: str | None, terminal: bool) -> list[str]:
        engine, verb, *rest = self.shell_command(user)
        return [engine, verb, *["-t"] * terminal, *rest, "-c"]

    def not_started(self, complaint: str) -> OutOfReach:
        return OutOfReach(
            f"{self.engine} started no shell {self.place}: {complaint or 'it ended at once'}.",
            f"Check that `{self.engine} exec {self._container} sh -c pwd` works.",
        )

    def not_mounted(self, directory: str) -> CindexError:
        mounted = ", ".join(f"{here} at {there}" for there, here in self.mounts.items() if here)
        volume = shlex.quote(f"{directory}:/{os.path.basename(directory)}")
        return CindexError(
            f"{directory} is not mounted {self.place}, which has {mounted or 'no directory of ours'}.",
            f"Create the container again with `{self.engine} run -v {volume} ...`.",
        )

    def inspect(self) -> dict[str, Any]:
        """Ask each engine that is installed. A running container wins over a stopped namesake."""
        engines = list(filter(shutil.which, _ENGINES))
        if not engines:
            raise OutOfReach(
                "Neither docker nor podman is on PATH.",
                "Install one, or name another way into the container with --exec.",
            )
        stopped, silent = {}, {}
        for engine in engines:
            answer = self._ask(engine)
            if isinstance(answer, str):
                silent[engine] = answer
            elif answer and answer["State"].get("Running"):
                self.engine = engine
                return answer
            elif answer:
                stopped[engine] = answer
        if stopped:
            self.engine = next(iter(stopped))
            return stopped[self.engine]
        raise self._not_found([each for each in engines if each not in silent], silent)

    def _ask(self, engine: str) -> dict[str, Any] | str | None:
        """The container's facts, or why the engine gave none, or None if it has no such one."""
        try:
            finished = subprocess.run(
                [engine, "inspect", "--type", "container", self._container],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._timeout,
            )
        except subprocess.TimeoutExpired:
            return f"it was silent for {self._timeout:g} seconds"
        complaint = os.fsdecode(finished.stderr)
        if finished.returncode:
            return None if _UNKNOWN.search(complaint) else last_line(complaint) or "it failed"
        try:
            facts = json.loads(finished.stdout)[0]
            mounts_of(facts)  # Raises if they are malformed.
            parts = {"State": dict(facts["State"]), "Config": dict(facts.get("Config") or {})}
            return {**facts, **parts}
        except (ValueError, LookupError, TypeError, AttributeError):
            return "what `inspect` printed describes no container"

    def _not_found(self, answering: list[str], silent: dict[str, str]) -> OutOfReach:
        causes = [f"The {engine} engine does not answer: {why}." for engine, why in silent.items()]
        steps = [f"Start {engine}, until `{engine} ps` works for you." for engine in silent]
        if answering:
            causes.append(f"No container is named {self._container} in {' or '.join(answering)}.")
            steps.append(f"`{answering[0]} ps --all` lists the names.")
        return OutOfReach(" ".join(causes), " ".join(steps))


def mounts_of(facts: dict[str, Any]) -> dict[str, str | None]:
    """A volume's files are the engine's, and Docker Desktop names directories of its own machine."""
    mounts: dict[str, str | None] = {}
    for mount in facts.get("Mounts") or ():
        source = mount.get("Source") or ""
        is_ours = mount.get("Type", "bind") == "bind" and os.access(source, os.R_OK)
        mounts[os.path.normpath(mount["Destination"])] = (
            os.path.realpath(source) if is_ours else None
        )
    return mounts
