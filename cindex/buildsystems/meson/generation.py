"""Has Ninja make the generated headers and sources that the units include.

Unlike CMake, Meson gives a custom target only its real dependencies. So asking Ninja for a
generated file compiles nothing but its generator.
"""

import os

import msgspec

from cindex.base.files import write_if_changed
from cindex.base.report import last_line, pluralize
from cindex.base.snapshots import FileSnapshot, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.include_scan import (
    IncludeFollower,
    ScannedFiles,
    group_units,
    have_same_includes,
)
from cindex.buildsystems.meson.setup import MesonSetup
from cindex.buildsystems.protocol import MAX_COMPILE_STEPS
from cindex.context import Context
from cindex.hosts.host import ProcessResult
from cindex.model.commands import RawCommand


class _GenerationRecord(msgspec.Struct):
    configured_ns: int
    scanned_files: ScannedFiles
    inputs: FileSnapshot


def generate(context: Context, setup: MesonSetup, commands: list[RawCommand]) -> None:
    """Bring the generated files up to date. A generator that fails only causes a warning."""
    record_file, configured_ns = setup.state / "generated", setup.record.finished_ns
    record = read_cache_file(record_file, _GenerationRecord)
    if (
        record
        and record.configured_ns == configured_ns
        and have_same_includes(record.scanned_files)
        and not first_changed(record.inputs)
    ):
        write_cache_file(record_file, record)
    elif not context.host.is_reachable:
        where = context.host.location_phrase
        context.report.warn(f"generated files may be stale: cannot run commands {where}")
    else:
        record_file.unlink(missing_ok=True)
        generator = _NinjaGenerator(context, setup)
        if generator.run(commands):
            scanned_files = generator.follower.fingerprints()
            write_cache_file(
                record_file, _GenerationRecord(configured_ns, scanned_files, generator.inputs)
            )
        setup.hide_database()  # Ninja reruns Meson if a build file was merely touched.


class _NinjaGenerator:
    def __init__(self, context: Context, setup: MesonSetup) -> None:
        self._context, self._setup = context, setup
        self._pending: dict[str, str] = {}
        """The Ninja name of each output of a custom command that has not been made, by its path."""
        for line in self._ninja("-t", "targets", "all").output.splitlines():
            name, _, rule = line.rpartition(": ")
            if rule.startswith(("CUSTOM_COMMAND", "cython_COMPILER", "vala_COMPILER")):
                self._pending[self._path(name)] = name
        self.inputs: FileSnapshot = {}
        self.follower = IncludeFollower(
            self._is_in_project, self._pending.__contains__, [], context.host
        )

    def run(self, commands: list[RawCommand]) -> bool:
        """Return whether every generator succeeded."""
        units, succeeded = group_units(commands, self._context.host), True
        while self._pending and (paths := self._pending.keys() & self.follower.scan(units).files):
            names = sorted(map(self._pending.pop, paths))
            if self._compile_steps(names) > MAX_COMPILE_STEPS:
                names = list(filter(self._is_cheap, names))
            if names:
                succeeded &= self._make(names)
        return succeeded

    def _make(self, names: list[str]) -> bool:
        context = self._context
        context.report.say(f"Having Ninja generate {pluralize(len(names), 'file')}")
        self.inputs |= take_snapshot(self._source_inputs(names))
        result = self._ninja("-k", "0", "-j", str(context.pool.jobs), "--", *names)
        log = context.workspace.logs / "generate.log"
        write_if_changed(log, os.fsencode(result.output))
        if not result.ok:
            reason = last_line(result.output.rpartition("ninja: build stopped")[0] or result.output)
            context.report.warn(f"some generated files are missing: {reason} (see {log})")
        return result.ok

    def _source_inputs(self, names: list[str]) -> list[str]:
        """The files of the checkout from which these targets are made, at any depth."""
        seen, sources = set(names), list[str]()
        while names:
            lines = self._ninja("-t", "query", *names).output.splitlines()
            names, is_input = [], False
            for line in lines:
                if not line.startswith("    "):
                    is_input = line.startswith("  input:")
                elif is_input and (name := line.lstrip(" |")) not in seen:
                    seen.add(name)
                    is_output = self._path(name).startswith(f"{self._setup.directory}/")
                    (names if is_output else sources).append(name)
        return [path for path in map(self._path, sources) if self._is_in_project(path)]

    def _is_cheap(self, name: str) -> bool:
        if self._compile_steps([name]) <= MAX_COMPILE_STEPS:
            return True
        if not os.path.exists(self._path(name)):
            self._context.report.warn(
                f"Could not make {name}: its generator takes too long to build. To build it, run "
                f"`ninja -C {self._setup.directory} {name}`"
            )
        return False

    def _compile_steps(self, names: list[str]) -> int:
        return self._ninja("-t", "commands", "--", *names).output.count(" -c ")

    def _ninja(self, *arguments: str) -> ProcessResult:
        record, directory = self._setup.record, str(self._setup.directory)
        command = [record.ninja, *arguments]
        return self._context.host.run(command, cwd=directory, environment=record.environment)

    def _path(self, name: str) -> str:
        return os.path.normpath(self._setup.directory / self._context.host.to_local(name))

    def _is_in_project(self, path: str) -> bool:
        return self._context.workspace.contains(path) or path.startswith(
            f"{self._setup.directory}/"
        )
