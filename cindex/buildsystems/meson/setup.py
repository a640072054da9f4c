"""Runs `meson setup` when one of its inputs has changed, and records the result."""

import os
import re
import shutil
import time
from pathlib import Path
from posixpath import dirname

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import OsString, read_cache_file, read_json, write_cache_file
from cindex.buildsystems.failure_advice import failure_of
from cindex.buildsystems.protocol import CONFIGURE_VARIABLES, BuildSystemUnusable, source_directory
from cindex.buildsystems.python.package import find_package, provide_requirements
from cindex.context import Context
from cindex.deps import DependencyManager, redact
from cindex.hosts.host import ProcessResult
from cindex.scan.directives import read_source
from cindex.toolchain.cuda import find_toolkit
from cindex.toolchain.programs import find_program

_MESON_TOO_OLD = re.compile(r"Meson version is \S+ but project requires >= ?(\d+(?:\.\d+)*)")
_DOCUMENTATION_OPTION = re.compile(
    r"option\s*\(\s*'((?:[a-z]+[-_])?(?:docs?|documentation|man|man[-_]?pages|introspection|vapi))'"
    r"(?:'[^']*'|[^')])*?type\s*:\s*'(boolean|feature)'"
)
_TURN_OFF = "or turn the feature off with -D OPTION=VALUE (`meson configure` lists the options)."
_ADVICE = [
    (
        _MESON_TOO_OLD.pattern,
        r"Put Meson \1 or later on PATH; `pipx install meson` gives the latest.",
    ),
    (
        r"downloading is disabled",
        "Install that dependency, or fetch it into the checkout with `meson subprojects download`.",
    ),
    (
        r"(?:Dependency|library|header) ['\"]([^'\"]+)['\"] not found|Dependency lookup for (\S+)",
        rf"Install the development package of \1\2, {_TURN_OFF}",
    ),
    (
        r"File (\S+) does not exist",
        r"The checkout lacks \1. Fetch that part of the project, and build again.",
    ),
    (r"Program '([^']+)' not found", rf"Install the program \1, {_TURN_OFF}"),
    (r"Unknown options?: ", "Correct the -D option, or forget all options with --reset."),
]


class SetupRecord(msgspec.Struct):
    finished_ns: int
    settings_fingerprint: str
    inputs: FileSnapshot
    has_commands: bool
    ninja: str
    environment: dict[str, str]
    """The variables that the project's generators need."""


class MesonSetup:
    """Keeps a build directory configured. Call update() before reading the results."""

    def __init__(self, context: Context, dependency_manager: DependencyManager) -> None:
        default = context.workspace.configuration_state / "build"
        self.directory = Path(context.settings.build_dir or default).resolve()
        self.state = context.workspace.configuration_state / "meson"
        self.database = self.state / "commands.json"
        """A copy of Meson's compile_commands.json."""
        self.is_managed = self.directory == default
        self._context, self._dependency_manager = context, dependency_manager
        package = find_package(context)
        self._package = package if package and package.uses_meson else None
        self._record = read_cache_file(self.state / "setup", SetupRecord)

    @property
    def record(self) -> SetupRecord:
        assert self._record, "update() has not run"
        return self._record

    def update(self) -> None:
        context, record = self._context, self._record
        settings, host = context.settings, context.host
        settings_fingerprint = fingerprint(
            [source_directory(context), self.directory, settings.define, settings.python],
            [host.identity, *map(host.environment.get, CONFIGURE_VARIABLES)],
            [self._package, self._dependency_manager.key_for_configure],
        )
        is_configured = self.database.is_file() and self._is_meson_directory()
        if (
            not (record and is_configured)
            or record.settings_fingerprint != settings_fingerprint
            or first_changed(record.inputs)
        ):
            host.require_reachable()
            (self.state / "setup").unlink(missing_ok=True)
            self._record = self._configure(settings_fingerprint, record)
        write_cache_file(self.state / "setup", self.record)

    def hide_database(self) -> None:
        """For a generated file, clangd would find Meson's database before that of cindex."""
        if self.is_managed:
            (self.directory / "compile_commands.json").unlink(missing_ok=True)

    def _is_meson_directory(self) -> bool:
        return (self.directory / "meson-private/coredata.dat").is_file()

    def _configure(self, settings_fingerprint: str, previous: SetupRecord | None) -> SetupRecord:
        context, host = self._context, self._context.host
        if not self.is_managed and (self.directory / "CMakeCache.txt").exists():
            raise CindexError(
                f"{self.directory} is a build directory of CMake, which Meson would overwrite.",
                "Name another with -B DIR, or use the default with -B ''.",
            )
        try:
            meson, ninja = find_program(host, "meson"), find_program(host, "ninja")
        except CindexError as error:
            raise BuildSystemUnusable(error.cause, error.next_step) from error
        # Meson keeps an option that is no longer given, and the results of its searches.
        has_same_settings = previous and previous.settings_fingerprint == settings_fingerprint
        if self.is_managed and not (has_same_settings and self._is_meson_directory()):
            shutil.rmtree(self.directory, ignore_errors=True)
        known_inputs = take_snapshot(previous.inputs if previous else ())  # To notice an edit.
        environment, options = self._environment_and_options(ninja)
        context.report.say("Configuring with Meson")
        result = self._run(meson, options, environment)
        if not result.ok and (needed := _MESON_TOO_OLD.search(result.output)):
            try:
                meson = find_program(host, "meson", tuple(map(int, needed[1].split("."))))
                result = self._run(meson, options, environment)
            except CindexError:
                pass  # Meson's own message says which version is needed.
        if not result.ok and self.is_managed and (turned_off := _documentation_off(context)):
            if (retried := self._run(meson, [*turned_off, *options], environment)).ok:
                context.report.say(f"Meson needed {' '.join(turned_off)} to configure the project")
            result = retried
        if not result.ok:
            next_step = "Correct the error, or change an option with -D OPTION=VALUE."
            raise failure_of("meson setup", result.output, self._log, next_step, _ADVICE)
        original = self.directory / "compile_commands.json"
        content = original.read_bytes() if original.is_file() else b""
        write_if_changed(self.database, content)
        self.hide_database()
        listed = read_json(
            self.directory / "meson-info/intro-buildsystem_files.json", list[OsString]
        )
        inputs = take_snapshot(map(host.to_local, listed or []))
        inputs |= {path: known_inputs[path] for path in inputs.keys() & known_inputs.keys()}
        if not self.is_managed:  # The user may change an option with `meson configure`.
            inputs |= take_snapshot([str(self.directory / "meson-info/intro-buildoptions.json")])
        has_commands = b'"file"' in content
        return SetupRecord(
            time.time_ns(), settings_fingerprint, inputs, has_commands, ninja, environment
        )

    @property
    def _log(self) -> Path:
        return self._context.workspace.logs / "configure.log"

    def _run(self, meson: str, options: list[str], environment: dict[str, str]) -> ProcessResult:
        source = source_directory(self._context)
        lock_file = source / "subprojects/.wraplock"
        had_lock_file = lock_file.exists()
        command = [meson, "setup", *options, str(self.directory), str(source)]
        command += ["--reconfigure"] if self._is_meson_directory() else []
        result = self._context.host.run(command, cwd=str(source), environment=environment)
        if not had_lock_file:
            lock_file.unlink(missing_ok=True)
        write_if_changed(self._log, os.fsencode(redact(result.output)))
        return result

    def _environment_and_options(self, ninja: str) -> tuple[dict[str, str], list[str]]:
        context, host = self._context, self._context.host
        definitions = dict(context.settings.define)
        options, path = [], [host.environment.get("PATH", os.defpath)]
        if self.is_managed:  # Meson would download a subproject into the checkout.
            definitions = {"wrap_mode": "nodownload"} | definitions
        python = context.settings.python
        if self._package:
            python = provide_requirements(context, self._dependency_manager, self._package)
            definitions = self._package.meson_options | definitions
        if python and not self._is_meson_directory():
            native_file = self.directory / "cindex-native.ini"
            quoted = host.to_remote(python).replace("\\", "\\\\").replace("'", "\\'")
            write_if_changed(native_file, os.fsencode(f"[binaries]\npython = '{quoted}'\n"))
            options.append(f"--native-file={native_file}")
        if python and "/" in python:
            path.insert(0, dirname(python))  # For cython and pybind11-config.
        if not host.which("nvcc") and (toolkit := find_toolkit(host, python)):
            path.append(dirname(toolkit.nvcc))
        options += (f"-D{name}={_meson_value(value)}" for name, value in definitions.items())
        return {"NINJA": ninja, "PATH": ":".join(path), "PYTHONDONTWRITEBYTECODE": "1"}, options


def _documentation_off(context: Context) -> list[str]:
    """Options that turn off the parts that need further tools and compile none of the code."""
    files = (source_directory(context) / name for name in ("meson.options", "meson_options.txt"))
    declared = _DOCUMENTATION_OPTION.findall("".join(map(read_source, files)))
    values = {"boolean": "false", "feature": "disabled"}
    return [f"-D{name}={values[kind]}" for name, kind in declared]


def _meson_value(value: str) -> str:
    """A boolean in cindex.toml is stored in CMake's spelling."""
    return {"ON": "true", "OFF": "false"}.get(value, value)
