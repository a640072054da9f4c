"""Installs an external project's headers without compiling the project."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from cindex.base.files import is_within, write_if_changed
from cindex.base.state_files import OsString, dump_json, read_json
from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.generated.build_graph import split_shell_line
from cindex.buildsystems.cmake.generated.external_project import ExternalProject
from cindex.buildsystems.cmake.generated.job_runner import JobRunner, StepFailed
from cindex.buildsystems.include_scan import includes_of

_INSTALL_STATEMENT = re.compile(
    r'^\s*file\(INSTALL DESTINATION "([^"]*)" TYPE (FILE|DIRECTORY) (.*?)\)$', re.M | re.S
)
_INCLUDED_SCRIPT = re.compile(r'^\s*include\("([^"]*/cmake_install\.cmake)"\)$', re.MULTILINE)
# A package config without its libraries would make find_package() fail instead of look further.
_SKIPPED_DESTINATION = re.compile(r"/(cmake|pkgconfig|man|doc)(/|$)", re.IGNORECASE)
_FILE_UTILITIES = {
    *("cp", "install", "ln", "mkdir", "mv", "rm", "rsync", "tar", "touch"),
    *("cd", "echo", "true"),
}


class HeaderInstaller:
    """Fills the directories where compile commands look for an ExternalProject's headers."""

    def __init__(
        self, runner: JobRunner, project: ExternalProject, destinations: list[str]
    ) -> None:
        self.destinations = destinations
        """The include directories. Headers that cindex copies itself go to the first."""
        self._runner = runner
        self._project = project
        # This file maps the path of each copied header to its include name. It must survive an
        # upgrade of cindex, because a copy that is not listed is never refreshed.
        self._copies_file = runner.configuration.state / f"copies-{project.name}.json"

    def installed_files(self) -> list[str]:
        entries = (entry for directory in self.destinations for entry in os.walk(directory))
        return [f"{directory}/{name}" for directory, _, names in entries for name in names]

    def has_installed_before(self) -> bool:
        """Whether cindex installed these headers. `JobHistory` may forget on a kill or upgrade."""
        return self._copies_file.exists() and bool(self.installed_files())

    def install(self, wanted_names: list[str], commands: list[str] | None) -> None:
        """Install by `commands` if given, else by the project's steps, else copy `wanted_names`."""
        runner, project = self._runner, self._project
        previously_copied = self._remove_copies()
        if commands is not None:
            if self.destinations:
                include = self.destinations[0]
                os.makedirs(include, exist_ok=True)
                runner.run_shell(project.name, commands, project.source_dir, CINDEX_INCLUDE=include)
            return
        failure = None
        try:
            if self._install_with_project_steps():
                return
        except StepFailed as error:  # Configure may need other libraries, but copying does not.
            failure = error
        system_directories = runner.configuration.record.system_include_directories
        # A portability header, such as the project's own stdint.h, must not hide the system's. A
        # header that is named after the project is copied even if the system has one.
        safe_names = [
            name
            for name in wanted_names
            if re.split("[./]", name)[0].lower() in project.name.lower()
            or not any(Path(directory, name).exists() for directory in system_directories)
        ]
        if not self.copy_headers([*safe_names, *previously_copied]) and failure:
            raise failure

    def copy_headers(self, names: Iterable[str]) -> bool:
        """Copy these headers and their includes from the sources. Return whether any was copied."""
        if not self.destinations:
            return False
        project, destination = self._project, self.destinations[0]
        available = {*project.headers(), *map(str, Path(project.binary_dir).rglob("*.h"))}
        shallowest_first = sorted(available, key=lambda path: (path.count("/"), path))
        pending = list(names)
        copies = {}
        for name in pending:  # The list grows during the loop.
            copy = os.path.normpath(os.path.join(destination, name))
            if os.path.exists(copy) or not is_within(copy, destination):
                continue
            endings = [f"/{name}"]
            # Many projects install `x.h` as `project/x.h`.
            if name.count("/") == 1 and name.partition("/")[0].lower() in project.name.lower():
                endings.append(f"/{os.path.basename(name)}")
            matches = (path for end in endings for path in shallowest_first if path.endswith(end))
            if original := next(matches, None):
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                shutil.copy2(original, copy)
                copies[copy] = name
                for included, is_quoted, _ in includes_of(original):
                    if is_quoted and (Path(original).parent / included).is_file():
                        included = os.path.normpath(f"{name}/../{included}")
                    pending.append(included)
        if copies:
            write_if_changed(self._copies_file, dump_json(self._read_copies() | copies))
        return bool(copies)

    def _read_copies(self) -> dict[str, str]:
        return read_json(self._copies_file, dict[OsString, OsString]) or {}

    def _remove_copies(self) -> list[str]:
        """Delete the headers that were copied earlier, and return their include names."""
        copies = self._read_copies()
        for copy in filter(self._runner.is_in_project, copies):
            Path(copy).unlink(missing_ok=True)
        write_if_changed(self._copies_file, b"{}")
        return list(copies.values())

    def _install_with_project_steps(self) -> bool:
        """Run those steps that compile nothing. Return whether they installed the headers."""
        project = self._project
        self._run_step("configure")
        can_run_build = self._only_moves_files("build")
        if can_run_build:
            self._run_step("build")
        if self._only_moves_files("install"):
            try:
                self._run_step("install")
            except StepFailed:  # The install probably tried to copy a library that is not built.
                return False
            return can_run_build or not project.is_no_op(project.steps["install"])
        if Path(project.binary_dir, "cmake_install.cmake").is_file():
            self._run_filtered_cmake_install()
            return True
        return False

    def _run_step(self, step_name: str) -> None:
        self._runner.run_shell(self._project.name, self._project.commands_without_stamp(step_name))

    def _only_moves_files(self, step_name: str) -> bool:
        script, lines = self._project.script(step_name), self._project.steps[step_name].commands
        # LOG_* options move the commands into CMake lists. Skip the list that runs *-impl.cmake.
        if logged := re.findall(r'^set\(command "(.*)"\)$', script, re.MULTILINE):
            commands = [line.split(";") for line in logged if not line.endswith("-impl.cmake")]
        else:
            commands = [split_shell_line(part) for line in lines for part in line.split(" && ")]
        return all(_is_file_utility(arguments) for arguments in commands if arguments)

    def _run_filtered_cmake_install(self) -> None:
        """Run only those statements of the project's install scripts that copy plain files."""
        runner, project, to_local = self._runner, self._project, self._project.host.to_local
        prefix = read_cache(Path(project.binary_dir)).get("CMAKE_INSTALL_PREFIX", "")
        statements = []
        scripts = [Path(project.binary_dir, "cmake_install.cmake")]
        for script in scripts:  # The list grows during the loop.
            text = os.fsdecode(script.read_bytes())
            included = (Path(to_local(path)) for path in _INCLUDED_SCRIPT.findall(text))
            scripts += filter(Path.is_file, included)
            for destination, kind, rest in _INSTALL_STATEMENT.findall(text):
                expanded = os.path.normpath(destination.replace("${CMAKE_INSTALL_PREFIX}", prefix))
                is_skipped = _SKIPPED_DESTINATION.search(expanded.removeprefix(prefix))
                if not is_skipped and runner.is_in_project(to_local(expanded)):
                    statements.append(
                        f'file(INSTALL DESTINATION "{destination}" TYPE {kind} OPTIONAL {rest})'
                    )
        filtered_script = runner.configuration.state / f"install-{project.name}.cmake"
        filtered_script.write_bytes(os.fsencode("\n".join(statements) + "\n"))
        command = [runner.cmake, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-P", str(filtered_script)]
        runner.run(project.name, command, DESTDIR="")


def _is_file_utility(arguments: list[str]) -> bool:
    program = os.path.basename(arguments[0])
    if program.startswith("cmake"):  # `cmake -E env` and `cmake -E chdir` can run any program.
        return arguments[1:2] == ["-E"] and arguments[2:3] not in (["env"], ["chdir"])
    return program in _FILE_UTILITIES
