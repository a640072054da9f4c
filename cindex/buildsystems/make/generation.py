"""Makes the generated headers and sources that the units include, without building the project.

A dry run shows which rule makes each file. A real build then runs in the copy of the checkout, with
every recipe skipped except those rules, their prerequisites, and the lines that call make. Each
generator therefore gets the same variables, and runs in the same order, as in a full build.
"""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from cindex.base.files import is_within
from cindex.base.report import last_line
from cindex.buildsystems.include_scan import IncludeFollower, IncludeScan, group_units
from cindex.buildsystems.make import hook
from cindex.buildsystems.make.rules import MakeRule, read_rules
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.protocol import MAX_COMPILE_STEPS
from cindex.compdb.flags.invocation import find_compiler_invocation
from cindex.model.commands import RawCommand
from cindex.toolchain.compilers import probe_compiler

_FAILED_RECIPE = re.compile(r"^\S*make\S*: \[(?:.*?: )?(.+)\] Error \d+ \(ignored\)$", re.MULTILINE)
_NAMES_SHOWN = 4
_MAX_HEADERS_ASKED_FOR = 20


class MakeGenerator:
    """Decides which rules must run, and runs them. Its paths are local."""

    def __init__(
        self,
        runner: MakeRunner,
        tree: Path,
        rules: list[MakeRule],
        commands: list[RawCommand],
        made_before: Iterable[str] = (),
    ) -> None:
        """`tree` is the top of the checkout or of the copy. No file outside it is made."""
        self.has_failed = False
        self._tree = tree
        self._runner, self._context, self._commands = runner, runner.context, commands
        self._rules = {self._path(rule, rule.target): rule for rule in rules}
        self._made_before = set(made_before)
        self._attempted: dict[str, MakeRule] = {}
        self._asked_headers: set[str] = set()
        self._explicit_goals: dict[str, tuple[str, str]] = {}
        """For each header that the main goal does not lead to, its directory and its goal."""
        self._units = group_units(commands, self._context.host)

    @cached_property
    def follower(self) -> IncludeFollower:
        in_checkout, host = self._context.workspace.contains, self._context.host
        return IncludeFollower(in_checkout, self._can_make, self._system_directories(), host)

    @property
    def made_files(self) -> list[str]:
        return [path for path in self._attempted if os.path.isfile(path)]

    @property
    def inputs(self) -> list[str]:
        """The prerequisites of the rules that have run."""
        rules = self._attempted.values()
        return sorted({self._path(rule, name) for rule in rules for name in rule.prerequisites})

    def next_targets(self) -> list[str]:
        """The targets to make now. Making them may reveal further includes."""
        scan = self.follower.scan(self._units)
        included = filter(self._can_make, (*scan.files, *self._named_in_macros))
        return list(included) or self._undeclared_targets(scan) or self._indirect_targets(scan)

    def run(self, goals: tuple[str, ...]) -> None:
        """Make everything that is needed."""
        while targets := self.next_targets():
            selected: dict[str, MakeRule] = {}
            for target in targets:
                needed = self._with_prerequisites(target)
                if sum(rule.compiles for rule in needed.values()) <= MAX_COMPILE_STEPS:
                    selected |= needed
                else:
                    self._attempted[target] = self._rules[target]
                    self._context.report.warn(
                        f"Could not make {os.path.basename(target)}: its generator takes too long "
                        "to build. Make that file in the checkout, and build again."
                    )
            self._attempted |= selected
            if selected:
                self._make(goals, targets, selected)

    def _make(
        self, goals: tuple[str, ...], targets: list[str], selected: dict[str, MakeRule]
    ) -> None:
        context = self._context
        names = [os.path.basename(target) for target in targets]
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        context.report.say(f"Making {', '.join(names[:_NAMES_SHOWN])}{more}")
        recursive = [
            rule
            for path, rule in self._rules.items()
            if rule.calls_make and not os.path.isfile(path)
        ]
        top = context.host.to_remote(str(self._tree))
        log = context.workspace.logs / "make-generate.log"
        arguments = hook.selective_run_arguments(
            top, _keys(top, selected.values()), _keys(top, recursive)
        )
        if explicit_goals := [
            self._explicit_goals[each] for each in targets if each in self._explicit_goals
        ]:
            output = "".join(
                self._runner.run([*arguments, "--", goal], log, cwd) for cwd, goal in explicit_goals
            )
        else:
            output = self._runner.run([*arguments, *goals], log)
        by_target = {rule.target: path for path, rule in selected.items() if not rule.calls_make}
        for failure in _FAILED_RECIPE.finditer(output):
            if (path := by_target.pop(failure[1], None)) is None:
                continue
            if os.path.isfile(path):  # A redirection has left an incomplete file.
                os.unlink(path)
            if not self.has_failed:  # Later failures tend to follow from the first.
                reason = last_line(output[: failure.start()])
                context.report.warn(f"Could not make {failure[1]}: {reason} (see {log})")
            self.has_failed = True

    def _can_make(self, path: str) -> bool:
        """A file of the user's, or of `configure`, is never made again, whatever its time is."""
        if path not in self._rules or path in self._attempted:
            return False
        is_ours = path in self._made_before or not os.path.exists(path)
        return is_ours and is_within(os.path.realpath(path), self._tree)

    def _with_prerequisites(self, target: str) -> dict[str, MakeRule]:
        found: dict[str, MakeRule] = {}
        pending, seen = [target], {target}
        while pending:
            rule = self._rules[path := pending.pop()]
            found[path] = rule
            for name in rule.prerequisites:
                if (other := self._path(rule, name)) not in seen and self._can_make(other):
                    seen.add(other)
                    pending.append(other)
        return found

    @cached_property
    def _named_in_macros(self) -> list[str]:
        """The prerequisites that `-DNAME="file"` passes to an `#include NAME`."""
        return [
            self._path(rule, name)
            for rule in self._rules.values()
            for name in (rule.prerequisites if rule.compiles else ())
            if any(f'"{name}' in command for command in rule.commands)
        ]

    def _undeclared_targets(self, scan: IncludeScan) -> list[str]:
        """Missing headers that have a rule, but that only a depfile names as prerequisites."""
        host, targets = self._context.host, []
        directories = {
            unit: flags.working_directory for flags, units in self._units.items() for unit in units
        }
        for name, unit in scan.missing.items():
            if name in self._asked_headers or len(self._asked_headers) >= _MAX_HEADERS_ASKED_FOR:
                continue
            self._asked_headers.add(name)
            arguments = ["-Bn", hook.dry_run_option(may_write=False), "--", name]
            log = self._context.workspace.logs / "make-header.log"
            can_ask = host.is_reachable and "=" not in name
            for rule in read_rules(
                self._runner.run(arguments, log, directories[unit]) if can_ask else ""
            ):
                self._rules.setdefault(path := self._path(rule, rule.target), rule)
                if rule.target == name and self._can_make(path):
                    self._explicit_goals[path] = directories[unit], name
                    targets.append(path)
        return targets

    def _indirect_targets(self, scan: IncludeScan) -> list[str]:
        """Targets that may write a header which is not a target itself, as `bison -d` does."""
        if not scan.missing:
            return []
        others = {p: rule for p, rule in self._rules.items() if self._can_make(p)}
        others = {
            p: rule for p, rule in others.items() if not rule.compiles and not rule.calls_make
        }
        names = re.compile("|".join(re.escape(os.path.basename(name)) for name in scan.missing))
        mentioning = [p for p, rule in others.items() if any(map(names.search, rule.commands))]
        return [
            path
            for path in mentioning or self._before_first_compile(others, set(scan.missing.values()))
            if mentioning
            or not any(each.compiles for each in self._with_prerequisites(path).values())
        ]

    def _before_first_compile(self, rules: dict[str, MakeRule], units: set[str]) -> list[str]:
        """Those of `rules` that a build runs before it compiles any of `units`."""
        earlier = []
        for path, rule in self._rules.items():
            if any(self._path(rule, name) in units for name in rule.prerequisites):
                break
            if path in rules:
                earlier.append(path)
        return earlier

    def _system_directories(self) -> list[str]:
        """Where the build's compiler finds headers. A C++ compiler also finds those of C."""
        command = max(self._commands, key=lambda each: not each.file.endswith((".c", ".cu")))
        language = "c" if command.file.endswith(".c") else "c++"
        invocation = find_compiler_invocation(command)
        probe = invocation and probe_compiler(self._context.host, invocation.driver, language, ())
        return list(probe.directories) if probe else ["/usr/include"]

    def _path(self, rule: MakeRule, name: str) -> str:
        return self._context.host.to_local(rule.path_of(name))


def _keys(tree: str, rules: Iterable[MakeRule]) -> list[str]:
    return sorted({hook.target_key(tree, rule.directory, rule.target) for rule in rules})
