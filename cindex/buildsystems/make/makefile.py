"""Gets the commands of a Makefile, either in the checkout or in cindex's copy of the checkout."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.files import file_stamp
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.copied_commands import commands_for_checkout, source_locator
from cindex.buildsystems.include_scan import ScannedFiles, have_same_includes
from cindex.buildsystems.make import hook
from cindex.buildsystems.make.dry_run import dry_run
from cindex.buildsystems.make.generation import MakeGenerator
from cindex.buildsystems.make.log import MakeLogParser
from cindex.buildsystems.make.rules import MakeRule, read_rules
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.make.targets import read_make_graph
from cindex.buildsystems.protocol import NothingToCompile
from cindex.buildsystems.source_copy import SourceCopy
from cindex.compdb.flags.invocation import compilers_of
from cindex.compdb.io.quoting import strip_colour_codes
from cindex.model.commands import BuildCommands, BuildGraphReader, RawCommand
from cindex.model.targets import BuildGraph

_MAKE_ERROR = re.compile(r"^.*: \*\*\* .*", re.MULTILINE)
_ABSENT_PREREQUISITE = re.compile(r"No rule to make target '([^']*)', needed by")
_CONFIG_TOOL_CALL = re.compile(r"[\w./+-]*(pkgconf|[-_]config(-[\d.]+)?)( +[\w./+=,:'\"-]+)*")
_TARGET_LINE = re.compile(rf"^{hook.TARGET_MARKER}.*", re.MULTILINE)


class _ScanRecord(msgspec.Struct):
    """What the last scan of the includes found, for one output of the dry run."""

    output_fingerprint: str | None
    """None if a generator failed, so that the next build tries again."""
    scanned_files: ScannedFiles
    needs_copy: bool = False
    inputs: FileSnapshot = {}
    made_files: list[str] = []
    known_fingerprint: str = ""
    commands: list[RawCommand] = []


@dataclass(frozen=True)
class Makefile:
    """The dry run of one goal."""

    runner: MakeRunner
    goals: tuple[str, ...] = ()

    @classmethod
    def with_default_goal(cls, runner: MakeRunner) -> "Makefile":
        """The default goal may be `help`. Then `all` is used, if that compiles something."""
        default, for_all = cls(runner), cls(runner, ("all",))
        compiles_nothing = not (default.commands or default.errors or default.lacks_makefile)
        return for_all if compiles_nothing and for_all.commands else default

    @property
    def log(self) -> Path:
        workspace = self.runner.context.workspace
        place = ("copy",) if self.runner.is_in_copy else ()
        if not place and self.runner.directory != workspace.root:
            place = (self.runner.directory.name,)
        name = "-".join(["make", *place, *self.goals])
        return workspace.logs / f"{name}.log"

    @cached_property
    def commands(self) -> list[RawCommand]:
        context = self.runner.context
        host, start = context.host, context.host.to_remote(str(self.runner.directory))
        parser = MakeLogParser(
            self.log, context.report, [start], host.exists, host.environment, cache(self._run_tool)
        )
        return parser.parse(_TARGET_LINE.sub("", self._output))

    @property
    def errors(self) -> list[str]:
        return _MAKE_ERROR.findall(self._output)

    @property
    def lacks_makefile(self) -> bool:
        """Whether an included makefile has to be made first, which only happens in the copy."""
        return hook.ABSENT_MAKEFILE_MARKER in self._output

    def checked_commands(self) -> list[RawCommand]:
        """The commands. Raises an error if there are none, and warns if some may be missing."""
        if not self.commands:
            raise self._error()
        if error := next(filter(self._is_harmful, self.errors), None):
            message = f"some sources may be missing, as make said: {error} (see {self.log})"
            self.runner.context.report.warn(message)
        return self.commands

    def with_graph(
        self, commands: list[RawCommand], copy: SourceCopy | None = None
    ) -> BuildCommands:
        """Add this Makefile's targets to the commands. Give the `copy` if one was used."""
        context = self.runner.context

        def read_graph() -> BuildGraph:
            # In the copy, the dry run may have been repeated after files were generated.
            current = Makefile(self.runner, self.goals) if self.runner.is_in_copy else self
            top_directory = context.host.to_remote(str(self.runner.directory))
            locate_source = source_locator(context, copy) if copy else os.path.normpath
            return read_make_graph(current._rules_with_all_links(), top_directory, locate_source)

        graph_reader = BuildGraphReader(f"{self.log} {file_stamp(self.log)}", read_graph)
        return BuildCommands(commands, None, compilers_of(commands), graph_reader)

    def needs_generated_files(self) -> bool:
        """Whether a unit includes a file that the Makefile makes, and that is not there yet."""
        record_file = self.runner.context.workspace.configuration_state / "make" / "includes"
        record = read_cache_file(record_file, _ScanRecord)
        if not record or not self._is_current(record) or record.needs_copy:
            root = self.runner.context.workspace.root
            generator = MakeGenerator(self.runner, root, self._rules, self.commands)
            needs_copy = bool(generator.next_targets())
            scanned_files = generator.follower.fingerprints()
            record = _ScanRecord(fingerprint(self._output), scanned_files, needs_copy)
        write_cache_file(record_file, record)
        return record.needs_copy

    def generate_in(self, copy: SourceCopy, known: Sequence[RawCommand] = ()) -> list[RawCommand]:
        """Make the generated files in the copy, and return the commands for the checkout.

        `known` commands come from the checkout, where a Makefile can read files outside it. They
        take precedence over those from the copy.
        """
        context, record_file = self.runner.context, copy.records / "generated"
        record = read_cache_file(record_file, _ScanRecord) or _ScanRecord(None, {})
        commands = self.commands if known else self.checked_commands()
        if not commands:
            context.report.warn(f"no files can be generated in the copy. {self._error().cause}")
            return list(known)
        if self._is_current(record) and record.known_fingerprint == fingerprint(known):
            copy.update_mirror()
        elif not context.host.is_reachable and record.commands:
            where = context.host.location_phrase
            context.report.warn(f"generated files may be stale: cannot run commands {where}")
        else:
            record = self._generate(copy, record, known)
        write_cache_file(record_file, record)
        return record.commands

    def _generate(
        self, copy: SourceCopy, previous: _ScanRecord, known: Sequence[RawCommand]
    ) -> _ScanRecord:
        if previous.output_fingerprint != fingerprint(self._output):  # A recipe may have changed.
            for path in filter(os.path.isfile, previous.made_files):
                os.unlink(path)
        generator = MakeGenerator(
            self.runner, copy.path, self._rules, self.commands, previous.made_files
        )
        generator.run(self.goals)
        # The new files may match a $(wildcard), so a dry run may now print something else.
        current = Makefile(self.runner, self.goals)
        commands = commands_for_checkout(
            self.runner.context, copy, current.commands or self.commands, known
        )
        return _ScanRecord(
            None if generator.has_failed else fingerprint(current._output),
            generator.follower.fingerprints(),
            inputs=take_snapshot(filter(os.path.isfile, generator.inputs)),
            made_files=generator.made_files,
            known_fingerprint=fingerprint(known),
            commands=commands,
        )

    @cached_property
    def _output(self) -> str:
        return strip_colour_codes(dry_run(self.runner, self.log, self.goals))

    @cached_property
    def _rules(self) -> list[MakeRule]:
        return read_rules(self._output)

    def _rules_with_all_links(self) -> list[MakeRule]:
        """make skips a link if the library of another sub-make is absent, as it is in a dry run.

        A second dry run then accepts absent files. The first must not, as it reports real errors.
        """
        if all(map(self._is_harmful, self.errors)):
            return self._rules
        log = self.log.with_stem(f"{self.log.stem}-links")
        output = dry_run(self.runner, log, (hook.ACCEPT_ABSENT_FILES, *self.goals))
        return read_rules(strip_colour_codes(output))

    def _is_current(self, record: _ScanRecord) -> bool:
        return (
            record.output_fingerprint == fingerprint(self._output)
            and have_same_includes(record.scanned_files)
            and not first_changed(record.inputs)
        )

    def _is_harmful(self, error: str) -> bool:
        """A sub-make cannot find a file that an earlier one did not really build. That is harmless,
        because the sources are listed anyway."""
        if not (absent := _ABSENT_PREREQUISITE.search(error)):
            return True
        built = {os.path.basename(rule.target) for rule in self._rules}
        name = os.path.basename(absent[1])
        return name not in built and not name.endswith((".a", ".la", ".so", ".o"))

    def _run_tool(self, command: str, directory: str) -> str | None:
        """Run a `$(...)` only if it calls a tool like pkg-config. Others might change files."""
        if not _CONFIG_TOOL_CALL.fullmatch(command):
            return None
        try:
            result = self.runner.context.host.probe(shlex.split(command), cwd=directory, timeout=60)
        except ValueError:
            return None
        return result.output.strip() if result.ok else None

    def _error(self) -> CindexError:
        # The user's fix may be outside the checkout, so the dry runs must be repeated. The cache
        # holds each log's times, and touching the log invalidates it.
        for cached_log in filter(Path.exists, (self.log, Makefile(self.runner, ("all",)).log)):
            cached_log.touch()
        cause = f"failed: {self.errors[0]}" if self.errors else "would compile no C, C++ or CUDA."
        return (CindexError if self.errors else NothingToCompile)(
            f"make {cause}\nIts output is in {self.log}.",
            "Set the Makefile's variables with -D NAME=VALUE. For another goal, run "
            "`make -Bnkw GOAL > make.log` and then `cindex build --from make.log`.",
        )
