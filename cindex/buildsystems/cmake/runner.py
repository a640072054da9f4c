"""One run of CMake, and another where its failure has a remedy."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.buildsystems.cmake.build_directory import BuildDirectory, without_cache_types
from cindex.buildsystems.cmake.failures import CMAKE_TOO_OLD, UNUSABLE_ARCHITECTURE, ConfigureError
from cindex.buildsystems.cmake.invocation import Invocation
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.context import Context
from cindex.deps import DependencyManager, redact
from cindex.hosts.upload import upload_file
from cindex.toolchain.programs import find_program, version_of

_FIRST_WITH_JSON_TRACE = (3, 17)


@dataclass(frozen=True)
class Runner:
    context: Context
    directory: BuildDirectory
    tools: ConfigureTools
    dependency_manager: DependencyManager
    trace: Path
    given: dict[str, str]
    """The variables that the user has set."""

    def run(self, call: Invocation) -> None:
        """A remedy changes `call`. None is tried in a directory of the user's, where it would stay."""
        while True:
            try:
                return self._run_once(call)
            except ConfigureError as error:
                remedies = (self._use_newer_cmake, self._use_accepted_architecture)
                if not self.directory.is_ours or not any(each(call, error) for each in remedies):
                    raise

    def _run_once(self, call: Invocation) -> None:
        host, workspace = self.context.host, self.context.workspace
        self.directory.prepare()
        self.trace.parent.mkdir(exist_ok=True)
        arguments = [call.cmake, *call.options]
        header = f"$ {shlex.join(arguments)}\n"
        if version_of(host, call.cmake) >= _FIRST_WITH_JSON_TRACE:
            arguments += [
                "--trace-expand",
                "--trace-format=json-v1",
                f"--trace-redirect={self.trace}",
            ]
        with self.dependency_manager.configuring(self.given) as setup:
            finished = host.run(
                [*arguments, *setup.arguments],
                cwd=str(workspace.root),
                environment=call.environment_with(setup.environment, host),
            )
            output, log = redact(finished.output), workspace.logs / "configure.log"
            write_if_changed(log, os.fsencode(redact(header) + output))
            if not finished.ok:
                raise ConfigureError(output, log)
        unused = output.partition("Manually-specified variables were not used")[2].split()
        for name in sorted(without_cache_types(self.context.settings.define).keys() & unused):
            self.context.report.warn(f"The project makes no use of -D {name}.")

    def _use_newer_cmake(self, call: Invocation, error: ConfigureError) -> bool:
        if needed := error.match(CMAKE_TOO_OLD):
            with suppress(CindexError):
                version = tuple(map(int, needed[1].split(".")))
                newer = find_program(self.context.host, "cmake", version)
                if newer != call.cmake:
                    self.context.report.say(f"The project needs CMake {needed[1]}; using {newer}")
                    call.cmake = newer
                    return True
        return False

    def _use_accepted_architecture(self, call: Invocation, error: ConfigureError) -> bool:
        asked = without_cache_types(self.context.settings.define).get(
            "CMAKE_CUDA_ARCHITECTURES", "native"
        )
        shipped = Path(__file__).with_name("accepted_architecture.cmake")
        hook = upload_file(self.context.host, shipped, self.context.workspace.state)
        option = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={hook}"
        if asked != "native" or option in call.options or not error.match(UNUSABLE_ARCHITECTURE):
            return False
        if architecture := self.tools.architecture:
            self.context.report.say(
                f"The project names no GPU architecture that works here; using sm_{architecture}"
            )
            names = ("CINDEX_CUDA_ARCHITECTURE", "CMAKE_CUDA_ARCHITECTURES")
            call.options += [option, *(f"-D{name}={architecture}" for name in names)]
        return bool(architecture)
