"""Runs CMake's configure step when one of its inputs has changed, and records the result."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

import msgspec

from cindex.base.files import write_if_changed
from cindex.base.snapshots import fingerprint, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.cmake import configure_command
from cindex.buildsystems.cmake.build_directory import BuildDirectory, read_cache
from cindex.buildsystems.cmake.configure_command import ConfigureCommand
from cindex.buildsystems.cmake.failures import ConfigureError
from cindex.buildsystems.cmake.inputs import ConfigureInputs, collect_inputs, read_file_api_reply
from cindex.buildsystems.cmake.preset_choice import (
    absent_cuda_headers,
    candidate_presets,
    check_cuda_headers,
)
from cindex.buildsystems.cmake.presets import Preset
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.cmake.runner import ConfigureRunner, report_messages
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.buildsystems.protocol import source_directory
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.toolchain.cuda import ROOT_VARIABLES

# The environment variables that CMake itself reads. collect_inputs() finds those of the project.
_CMAKE_ENVIRONMENT_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "PKG_CONFIG_PATH"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"),
    *("CUDACXX", "CUDAHOSTCXX", "CUDAARCHS", "CUDAFLAGS", *ROOT_VARIABLES),
    *("CMAKE_BUILD_TYPE", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE"),
)


class ConfigureRecord(msgspec.Struct):
    """What is stored about the last successful configure."""

    started_ns: int
    settings_fingerprint: str
    fell_back_to_cpu: bool
    """Whether the profile's CUDA preset failed, so that its CPU preset was used."""
    command: ConfigureCommand
    compilers: list[str]
    program_stamps: dict[str, str | None]
    """The size and modification time of CMake, Python and each compiler, by path."""
    system_include_directories: list[str]
    inputs: ConfigureInputs


class CMakeConfiguration:
    """Keeps a build directory configured. Call update() before reading the results."""

    def __init__(
        self, context: Context, profile: Profile | None, dependency_manager: DependencyManager
    ) -> None:
        self.directory = BuildDirectory.of(context)
        self.dependency_manager = dependency_manager
        self.tools = ConfigureTools(context, profile, dependency_manager)
        self.state = context.workspace.configuration_state / "cmake"
        self.database = self.state / "commands.json"
        """A copy of CMake's compile_commands.json, as the original may be overwritten later."""
        self._context = context
        self._profile = profile  # The presets and requirements for a project that cindex knows.
        self._trace_file = self.state / "trace.json"
        self._record_file = self.state / "configure"
        self._record = read_cache_file(self._record_file, ConfigureRecord)
        self._preset_listing = ""

    @property
    def record(self) -> ConfigureRecord:
        assert self._record, "update() has not run"
        return self._record

    def build_environment(self) -> dict[str, str]:
        """The environment variables for the project's custom commands."""
        self.tools.provide_requirements()  # This adds pip-installed programs to the returned PATH.
        overrides = self.dependency_manager.cmake_setup().environment
        return self.record.command.environment_with(overrides, self._context.host)

    def update(self) -> None:
        """Configure, unless the last configure is still up to date."""
        context = self._context
        if name := configure_command.project_preset_name(context, self._profile):
            cmake = self.tools.cmake
            self._preset_listing = configure_command.describe_project_preset(context, cmake, name)
        message = "Configuring with CMake" + (f" for {self._profile.name}" if self._profile else "")
        if self._record and self.database.is_file() and self.directory.cache_file.is_file():
            if not (change := self._find_change()):
                self._save_record()  # Store the new stamps of files that were only touched.
                return
            message += f", as {change} changed"
        context.host.require_reachable()
        self._discard_state_if_moved()
        context.report.say(message)
        self._configure()

    def accept_generated_files(self) -> None:
        """Keep the files that custom commands have just written from causing a configure."""
        self.record.inputs.accept_new_files(self.directory.path)
        self._save_record()

    def _settings_fingerprint(self) -> str:
        """Covers everything that cindex passes to CMake and knows without running a program."""
        settings, host = self._context.settings, self._context.host
        python = self.tools.user_python
        return fingerprint(
            [source_directory(self._context), self.directory.path, settings.define],
            self.tools.python_package,
            [settings.preset, self._preset_listing, self.dependency_manager.key_for_configure],
            self._profile_settings(self._profile) if self._profile else None,
            [os.path.dirname(python), host.real_path(python)] if python else None,
            [host.identity, *map(host.environment.get, _CMAKE_ENVIRONMENT_VARIABLES)],
        )

    def _profile_settings(self, profile: Profile) -> list[object]:
        presets = [asdict(preset) for preset in profile.presets]
        env_names = set(re.findall(r"\$p?env\{(\w+)\}", str(presets)))  # $env{X} or $penv{X}.
        env_names.update(name for preset in profile.presets for name in preset.environment)
        values = [self._context.host.environment.get(name) for name in sorted(env_names - {"PATH"})]
        requirements = profile.modules, profile.programs
        adds_to_user_cache = bool(self._context.settings.project) and not self.directory.is_managed
        toolkit = self.tools.toolkit if profile.cuda_headers else None
        absent = absent_cuda_headers(self._context, profile, toolkit, {}) if toolkit else []
        return [presets, values, profile.cuda_switch, absent, *requirements, adds_to_user_cache]

    def _find_change(self) -> str | None:
        """Name something that has changed since the last configure, for the user to read."""
        host, record = self._context.host, self.record
        if record.settings_fingerprint != self._settings_fingerprint():
            return "its options, tools or dependencies"
        if any(host.file_stamp(path) != stamp for path, stamp in record.program_stamps.items()):
            return "its tools"
        ignore_edits = self._profile.ignore_edits if self._profile else []
        changed = record.inputs.first_change(host.environment, self.directory.path, ignore_edits)
        return self._context.workspace.relative(changed) if changed else None

    def _discard_state_if_moved(self) -> None:
        """Start afresh if the host or the checkout's path changed, as built files embed both."""
        workspace = self._context.workspace
        markers = {
            self.state / "host": self._context.host.identity.encode(),
            self.state / "root": bytes(workspace.root),
        }
        if any(path.exists() and path.read_bytes() != value for path, value in markers.items()):
            for directory in (self.state, workspace.configuration_state / "build"):
                shutil.rmtree(directory, ignore_errors=True)
        for path, value in markers.items():
            write_if_changed(path, value)

    def _configure(self) -> None:
        context, profile, tools = self._context, self._profile, self.tools
        user_variables = configure_command.user_cache_variables(
            context, self.directory, self._preset_listing
        )
        presets: Sequence[Preset | None] = [None]  # None configures without a profile's preset.
        if profile and profile.presets:
            presets = chosen = candidate_presets(context, profile, tools.toolkit, user_variables)
            check_cuda_headers(context, profile, chosen[0], tools.toolkit, user_variables)
        tools.provide_requirements()  # A missing requirement is reported before CMake runs.
        fell_back = False
        if self._record and self._record.settings_fingerprint == self._settings_fingerprint():
            fell_back = self._record.fell_back_to_cpu
        if fell_back:  # CUDA failed with these settings before, so it is not tried again.
            presets = presets[-1:]  # The CPU preset comes last.
        self._record_file.unlink(missing_ok=True)
        is_new_directory = not self.directory.cache_file.exists()
        runner = ConfigureRunner(
            context, self.directory, tools, self.dependency_manager, self._trace_file
        )
        cuda_warning = ""
        for preset in presets:
            command = configure_command.compose_command(
                context, self.directory, tools, profile, preset, user_variables
            )
            started_ns = time.time_ns()
            try:
                output = runner.run(command, user_variables)
                report_messages(context, profile, preset, output)
                self._copy_database()
                self._record_configure(command, started_ns, fell_back)
                self.record.inputs.files |= take_snapshot(runner.failed_scripts)
                self._save_record()
                break
            except ConfigureError as error:
                if preset is presets[-1] or not profile:
                    raise
                cuda_warning = self._prepare_cpu_fallback(profile, error, is_new_directory)
                fell_back = True
            finally:
                self._trace_file.unlink(missing_ok=True)  # It is large, and may hold credentials.
        if cuda_warning:  # Only the fallback's success shows that CUDA was the cause.
            context.report.warn(cuda_warning)

    def _prepare_cpu_fallback(
        self, profile: Profile, error: ConfigureError, is_new_directory: bool
    ) -> str:
        """Clean up after a failed CUDA configure, and return the warning about it."""
        logs = self._context.workspace.logs
        cuda_log = (logs / "configure.log").replace(logs / "configure-cuda.log")
        if is_new_directory:
            self.directory.cache_file.unlink(missing_ok=True)
        self._context.report.say("Configuring again, without CUDA")
        return (
            f"CUDA was found, but {profile.name} does not configure with it, so CUDA is left out. "
            f"{error.next_step} Then pass -D {profile.cuda_switch}=ON. The log is {cuda_log}"
        )

    def _copy_database(self) -> None:
        original = self.directory.path / "compile_commands.json"
        if not original.is_file():
            self._context.report.warn(
                "CMake listed no compile commands: the project compiles nothing with these "
                "options, or turns CMAKE_EXPORT_COMPILE_COMMANDS off."
            )
        write_if_changed(self.database, original.read_bytes() if original.is_file() else b"")
        # For a file in the build directory, clangd would find CMake's database before cindex's.
        if self.directory.is_managed:
            original.unlink(missing_ok=True)

    def _record_configure(
        self, command: ConfigureCommand, started_ns: int, fell_back_to_cpu: bool
    ) -> None:
        host, build = self._context.host, self.directory.path
        compilers = {command.environment.get("CUDAHOSTCXX", "")} - {""}
        system_directories: set[str] = set()
        for toolchain in read_file_api_reply(build, "toolchains-v1").get("toolchains", []):
            compiler = toolchain["compiler"]
            system_directories.update(compiler.get("implicit", {}).get("includeDirectories", []))
            if "path" in compiler:
                compilers.add(compiler["path"])
        for name, path in read_cache(build).items():
            if re.fullmatch(r"CMAKE_\w+_COMPILER", name):
                compilers.add(path)
        programs = [command.cmake, self.tools.python_with_requirements, *sorted(compilers)]
        self._record = ConfigureRecord(
            started_ns=started_ns,
            inputs=collect_inputs(self._context, build, self._trace_file, started_ns),
            settings_fingerprint=self._settings_fingerprint(),
            fell_back_to_cpu=fell_back_to_cpu,
            command=replace(command, options=[]),  # A -D value may be a secret.
            compilers=sorted(compilers),
            program_stamps={path: host.file_stamp(path) for path in programs if path},
            system_include_directories=sorted(system_directories),
        )

    def _save_record(self) -> None:
        write_cache_file(self._record_file, self.record)
