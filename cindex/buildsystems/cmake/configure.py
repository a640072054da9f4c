"""Running CMake's configure, unless none of its inputs has changed."""

import os
import re
import shutil
import time
from dataclasses import asdict
from typing import Any

from cindex.base.files import write_if_changed
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_record, write_record
from cindex.buildsystems.cmake import failures, invocation
from cindex.buildsystems.cmake.build_directory import BuildDirectory, read_cache
from cindex.buildsystems.cmake.inputs import Inputs, collect_inputs, read_file_api_reply
from cindex.buildsystems.cmake.invocation import Invocation
from cindex.buildsystems.cmake.presets import Preset
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.cmake.runner import Runner
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.toolchain.cuda import ROOT_VARIABLES

# What CMake itself reads. Those that the project reads are found in its files.
_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "CPATH", "PKG_CONFIG_PATH"),
    *("CUDACXX", "CUDAHOSTCXX", "CUDAARCHS", "CUDAFLAGS", *ROOT_VARIABLES),
    *("CMAKE_BUILD_TYPE", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE"),
)


class CMakeConfiguration:
    """A build directory's configured state, and what is remembered of it."""

    def __init__(
        self, context: Context, profile: Profile | None, dependency_manager: DependencyManager
    ) -> None:
        self.directory = BuildDirectory.of(context)
        self.tools = ConfigureTools(context, profile, dependency_manager)
        self.state = context.workspace.state / "cmake"
        self.database = self.state / "commands.json"
        """A copy of CMake's, which the user's own runs, or ours in an in-source build, replace."""
        self._context = context
        self._profile = profile
        self._dependency_manager = dependency_manager
        self._trace = self.state / "trace.json"
        self._record_file = self.state / "configure"
        self._record: dict[str, Any] = read_record(self._record_file)
        self._preset_listing = ""

    @property
    def identity(self) -> str:
        """Differs after each configure."""
        return str(self._record["identity"])

    @property
    def cmake(self) -> str:
        return str(self._record["call"]["cmake"])

    @property
    def compilers(self) -> frozenset[str]:
        return frozenset(self._record["compilers"])

    @property
    def system_directories(self) -> list[str]:
        """Where the compilers look for headers unasked."""
        return list(self._record["system_directories"])

    def environment(self) -> dict[str, str]:
        """What the project's generators run with."""
        _ = self.tools.equipped_python  # The supply puts its programs on PATH once asked for it.
        supplied = self._dependency_manager.cmake_setup().environment
        call = Invocation(**self._record["call"])
        return call.environment_with(supplied, self._context.host)

    def update(self) -> None:
        if name := invocation.own_preset(self._context, self._profile):
            cmake = self.tools.cmake
            self._preset_listing = invocation.describe_own_preset(self._context, cmake, name)
        reason = self._reason_to_configure()
        if reason is None:
            self._save()  # With the stamps of files that were only touched.
            return
        self._context.host.require_reachable()
        self._leave_other_place()
        which = f" for {self._profile.name}" if self._profile else ""
        self._context.report.say(f"Configuring with CMake{which}{reason}")
        self._configure()

    def settle(self) -> None:
        """Call after generators ran, so that what they wrote doesn't look like a change."""
        inputs = Inputs(**self._record["inputs"])
        inputs.settle(self.directory.path)
        self._record["inputs"] = vars(inputs)
        self._save()

    def _request(self) -> str:
        """All that is asked of a configure, as far as it can be told without running anything."""
        settings, host = self._context.settings, self._context.host
        python = self.tools.users_python
        return fingerprint(
            [self._context.workspace.root, self.directory.path, settings.define],
            [settings.preset, self._preset_listing, self._dependency_manager.configure_key],
            self._profile and self._profile_request(self._profile),
            python and [os.path.dirname(python), host.real_path(python)],
            [host.identity, *map(host.environment.get, _VARIABLES)],
        )

    def _profile_request(self, profile: Profile) -> list[object]:
        presets = [asdict(each) for each in profile.presets]
        names = set(re.findall(r"\$p?env\{(\w+)\}", str(presets)))
        names.update(name for each in profile.presets for name in each.environment)
        values = [self._context.host.environment.get(name) for name in sorted(names - {"PATH"})]
        is_forced = bool(self._context.settings.project) and not self.directory.is_ours
        return [presets, values, profile.cuda_switch, profile.modules, profile.programs, is_forced]

    def _reason_to_configure(self) -> str | None:
        if (
            not self._record
            or not self.database.is_file()
            or not self.directory.cache_file.is_file()
        ):
            return ""
        if self._record["request"] != self._request():
            return ", as its options, tools or dependencies changed"
        stamp = self._context.host.stamp
        if any(stamp(path) != known for path, known in self._record["programs"].items()):
            return ", as its tools changed"
        inputs = Inputs(**self._record["inputs"])
        skimmed = self._profile.skimmed if self._profile else ()
        changed = inputs.first_change(self._context.host.environment, self.directory.path, skimmed)
        return changed and f", as {self._context.workspace.relative(changed)} changed"

    def _leave_other_place(self) -> None:
        """Dependencies' builds, and the generators built, hold the host's and checkout's paths."""
        workspace = self._context.workspace
        notes = {
            self.state / "host": self._context.host.identity.encode(),
            self.state / "root": bytes(workspace.root),
        }
        if any(note.exists() and note.read_bytes() != now for note, now in notes.items()):
            for directory in (self.state, workspace.state / "build"):
                shutil.rmtree(directory, ignore_errors=True)
        for note, now in notes.items():
            write_if_changed(note, now)

    def _configure(self) -> None:
        context, profile = self._context, self._profile
        _ = self.tools.equipped_python  # What the profile needs is checked before anything runs.
        given = invocation.given_variables(context, self.directory, self._preset_listing)
        presets: list[Preset | None] = [None]
        if profile and profile.presets:
            presets = [*invocation.candidate_presets(context, profile, self.tools, given)]
        fell_back = self._record.get("request") == self._request() and self._record["fell_back"]
        if fell_back:
            presets = presets[-1:]
        self._record_file.unlink(missing_ok=True)
        is_new_directory = not self.directory.cache_file.exists()
        runner = Runner(
            context, self.directory, self.tools, self._dependency_manager, self._trace, given
        )
        warning = ""
        for preset in presets:
            call = invocation.compose(context, self.directory, self.tools, profile, preset, given)
            started = time.time_ns()
            try:
                runner.run(call)
                self._remember(call, started, fell_back)
                break
            except failures.ConfigureError as error:
                if preset is presets[-1] or not profile:
                    raise
                warning, fell_back = self._leave_cuda(profile, error, is_new_directory), True
            finally:
                self._trace.unlink(missing_ok=True)  # It is large, and may hold credentials.
        if warning:  # Only now is it known that CUDA was the cause.
            context.report.warn(warning)

    def _leave_cuda(
        self, profile: Profile, error: failures.ConfigureError, is_new_directory: bool
    ) -> str:
        logs = self._context.workspace.logs
        kept = (logs / "configure.log").replace(logs / "configure-cuda.log")
        if is_new_directory:
            self.directory.cache_file.unlink(missing_ok=True)
        self._context.report.say("Configuring again, without CUDA")
        return (
            f"CUDA was found, but {profile.name} does not configure with it, so it is left out. "
            f"{error.next_step} Then pass -D {profile.cuda_switch}=ON. The log is {kept}"
        )

    def _remember(self, call: Invocation, started: int, fell_back: bool) -> None:
        context, build = self._context, self.directory.path
        made = build / "compile_commands.json"
        if not made.is_file():
            context.report.warn(
                "CMake listed no compile commands: the project compiles nothing with these "
                "options, or turns CMAKE_EXPORT_COMPILE_COMMANDS off."
            )
        write_if_changed(self.database, made.read_bytes() if made.is_file() else b"")
        if self.directory.is_ours:  # clangd would prefer it to ours for the generated files.
            made.unlink(missing_ok=True)
        inputs = collect_inputs(context.workspace, build, self._trace, context.host, started)
        toolchains = [
            each["compiler"]
            for each in read_file_api_reply(build, "toolchains-v1").get("toolchains", [])
        ]
        cache = read_cache(build)
        compilers = {each["path"] for each in toolchains if "path" in each}
        compilers |= {
            path for name, path in cache.items() if re.fullmatch(r"CMAKE_\w+_COMPILER", name)
        }
        compilers |= set(filter(None, [call.environment.get("CUDAHOSTCXX")]))
        programs = filter(None, [call.cmake, self.tools.equipped_python, *sorted(compilers)])
        implicit = [each.get("implicit", {}).get("includeDirectories", []) for each in toolchains]
        self._record = {
            "identity": started,
            "request": self._request(),
            "fell_back": fell_back,
            "call": {**vars(call), "options": []},  # A -D value may be a secret.
            "compilers": sorted(compilers),
            "programs": {path: context.host.stamp(path) for path in programs},
            "system_directories": sorted(
                {directory for directories in implicit for directory in directories}
            ),
            "inputs": vars(inputs),
        }
        self._save()

    def _save(self) -> None:
        write_record(self._record_file, self._record)
