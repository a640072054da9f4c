"""Runs CMake, and retries with another CMake or other options where that helps."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.buildsystems.cmake.architecture import (
    FORCED_ARCHITECTURE,
    forced_architecture_variables,
    user_chose_architecture,
)
from cindex.buildsystems.cmake.build_directory import (
    BuildDirectory,
    cache_entries,
    is_true,
    without_cache_types,
)
from cindex.buildsystems.cmake.configure_command import ConfigureCommand
from cindex.buildsystems.cmake.failures import (
    CMAKE_TOO_NEW,
    CMAKE_TOO_OLD,
    OPTIONAL_COMPONENT_FAILS,
    UNUSABLE_ARCHITECTURE,
    ConfigureError,
)
from cindex.buildsystems.cmake.presets import Preset
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.cmake.tools import OLDEST_CMAKE, ConfigureTools
from cindex.buildsystems.protocol import source_directory
from cindex.context import Context
from cindex.deps import DependencyManager, redact
from cindex.toolchain.programs import find_allowed_version, find_program, probe_version

_FIRST_VERSION_WITH_JSON_TRACE = (3, 17)
_OPTIONAL_COMPONENT = re.compile(
    r"(?!\w*(?:DISABLE|NO|SKIP|WITHOUT)_)(?:\w+_)?(?:TESTS?|TESTING|DOCS?|EXAMPLES|BENCHMARKS?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ConfigureRunner:
    context: Context
    directory: BuildDirectory
    tools: ConfigureTools
    dependency_manager: DependencyManager
    trace_file: Path
    failed_scripts: list[str] = field(default_factory=list)
    """The CMake files whose errors a retry has avoided. An edit may correct such an error."""

    def run(self, command: ConfigureCommand, user_variables: dict[str, str]) -> str:
        """Return CMake's output, or raise ConfigureError. A retry modifies `command`."""
        while True:
            try:
                return self._run_once(command, user_variables)
            except ConfigureError as error:
                if not self.directory.is_managed:  # A workaround would stay in the user's cache.
                    raise
                if not (
                    self._use_newer_cmake(command, error)
                    or self._use_older_cmake(command, error)
                    or self._use_accepted_architecture(command, error)
                    or self._turn_off_optional_components(command, error)
                ):
                    raise

    def _run_once(self, command: ConfigureCommand, user_variables: dict[str, str]) -> str:
        host, workspace = self.context.host, self.context.workspace
        self.directory.prepare()
        self.trace_file.parent.mkdir(exist_ok=True)
        arguments = [command.cmake, *command.options]
        log_header = f"$ {shlex.join(arguments)}\n"
        if probe_version(host, command.cmake) >= _FIRST_VERSION_WITH_JSON_TRACE:
            arguments += ["--trace-expand", "--trace-format=json-v1"]
            arguments.append(f"--trace-redirect={self.trace_file}")
        with self.dependency_manager.serve_configure(user_variables) as setup:
            result = host.run(
                [*arguments, *setup.arguments],
                cwd=str(workspace.root),
                environment=command.environment_with(setup.environment, host),
            )
            output, log = redact(result.output), workspace.logs / "configure.log"
            write_if_changed(log, os.fsencode(redact(log_header) + output))
            if not result.ok:
                raise ConfigureError(output, log)
        return output

    def _use_newer_cmake(self, command: ConfigureCommand, error: ConfigureError) -> bool:
        """Switch to the CMake version that the error asks for. Return whether that was done."""
        if not (match := error.search(CMAKE_TOO_OLD)):
            return False
        try:
            newer = find_program(self.context.host, "cmake", tuple(map(int, match[1].split("."))))
        except CindexError:
            return False
        if newer == command.cmake:
            return False
        self.context.report.say(f"The project needs CMake {match[1]}; using {newer}")
        command.cmake = newer
        return True

    def _use_older_cmake(self, command: ConfigureCommand, error: ConfigureError) -> bool:
        """Switch to a CMake 3, if there is one. Return whether that was done."""
        if not error.search(CMAKE_TOO_NEW):
            return False
        older = find_allowed_version(self.context.host, "cmake", lambda v: OLDEST_CMAKE <= v < (4,))
        if not older or older == command.cmake:
            return False
        self.context.report.say(f"The project is too old for CMake 4; using {older}")
        command.cmake = older
        return True

    def _turn_off_optional_components(
        self, command: ConfigureCommand, error: ConfigureError
    ) -> bool:
        """Turn off the tests and the like, if they are what fails. Return whether that was done."""
        given = {re.split("[:=]", option[2:])[0] for option in command.options}
        names = [
            name
            for name, kind, value in cache_entries(self.directory.path)
            if kind == "BOOL" and is_true(value) and name not in given
            if _OPTIONAL_COMPONENT.fullmatch(name)
        ]
        if not names or not (part := error.search(OPTIONAL_COMPONENT_FAILS)):
            return False
        log = self.context.workspace.logs / "configure.log"
        log = log.replace(log.with_stem("configure-complete"))
        self.context.report.warn(
            f"CMake fails for {part[1] or part[2]}, so cindex turns off {', '.join(names)}. "
            f"The error is in {log}"
        )
        source = source_directory(self.context)
        self.failed_scripts.extend(
            str(source / self.context.host.to_local(each)) for each in error.scripts
        )
        command.options += [f"-D{name}=OFF" for name in names]
        return True

    def _use_accepted_architecture(self, command: ConfigureCommand, error: ConfigureError) -> bool:
        """Force an architecture that nvcc accepts. Return whether that was done."""
        was_tried = any(each.startswith(f"-D{FORCED_ARCHITECTURE}=") for each in command.options)
        may_force = not was_tried and not user_chose_architecture(self.context)
        if not may_force or not error.search(UNUSABLE_ARCHITECTURE):
            return False
        if architecture := self.tools.architecture:
            self.context.report.say(
                f"The project names no usable GPU architecture; using sm_{architecture}"
            )
            variables = forced_architecture_variables(self.context, architecture)
            command.options += [f"-D{name}={value}" for name, value in variables.items()]
        return bool(architecture)


def report_messages(
    context: Context, profile: Profile | None, preset: Preset | None, output: str
) -> None:
    """Pass on what a profile's CMake code printed, and name the variables that had no effect."""
    for message in re.findall(r"^-- cindex: (.*)", output, re.MULTILINE):
        context.report.warn(message)
    unused = output.partition("Manually-specified variables were not used")[2].split()
    from_user = without_cache_types(context.settings.define).keys() & unused
    for name in sorted(from_user):
        context.report.warn(f"The project makes no use of -D {name}.")
    if profile and preset:
        from_profile = (preset.variables.keys() & unused) - {
            *profile.optional_variables,
            *from_user,
        }
        if names := sorted(name for name in from_profile if not name.startswith("CMAKE_")):
            context.report.warn(
                f"the profile {profile.name} may not fit this version of the project, which makes "
                f"no use of {', '.join(names)}"
            )
