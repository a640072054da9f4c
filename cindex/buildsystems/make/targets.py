"""Finds the rules of a dry run that link or archive, and the sources of their object files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from cindex.base.files import normalized_join
from cindex.buildsystems.declared_tests import without_version
from cindex.buildsystems.make.compiler_calls import LoggedCompilerCall, parse_compiler_call
from cindex.buildsystems.make.rules import MakeRule
from cindex.buildsystems.make.shell import ShellSyntaxError, parse_line
from cindex.model.targets import BuildGraph, BuildTarget

_LINKER_INPUT = re.compile(r"\.(?:o|lo|obj|a|la|so[.\d]*)$")
_ARCHIVER = re.compile(r"(?:^|[/-])ar(?:-\d+)?$")
_LINKER = re.compile(r"(?:^|[/-])ld(?:\.\w+)?$")
_ARCHIVE_OPERATION = re.compile(r"-?[A-Za-z]*[qr][A-Za-z]*")
_LIBRARY_SUFFIXES = (".so", ".a", ".la")


@dataclass
class _LinkRule:
    """All paths are absolute."""

    outputs: set[str] = field(default_factory=set)
    inputs: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    """The sources that the link command itself compiles."""


def read_make_graph(
    rules: Sequence[MakeRule], top_directory: str, locate_source: Callable[[str], str]
) -> BuildGraph:
    """A target is named by its path from `top_directory`, even if a sub-make has its rule."""
    reader = _RecipeReader(top_directory)
    for rule in rules:
        reader.read(rule)
    links = reader.links
    names = {without_version(file): name for name, link in links.items() for file in link.outputs}
    targets = []
    for name, link in links.items():
        sources = link.sources.union(*(reader.sources_by_object[each] for each in link.inputs))
        dependencies = (names[file] for file in map(without_version, link.inputs) if file in names)
        targets.append(BuildTarget(name, tuple(map(locate_source, sources)), tuple(dependencies)))
    return BuildGraph(tuple(targets))


class _RecipeReader:
    def __init__(self, top_directory: str) -> None:
        self._top_directory = top_directory
        self.sources_by_object: dict[str, set[str]] = defaultdict(set)
        self.links: dict[str, _LinkRule] = defaultdict(_LinkRule)

    def read(self, rule: MakeRule) -> None:
        for line in rule.commands:
            with suppress(ShellSyntaxError):
                for command in parse_line(line, {}, lambda command, directory: None):
                    self._read_command(rule, rule.path_of(command.cd_path), command.arguments)

    def _read_command(self, rule: MakeRule, directory: str, arguments: Sequence[str]) -> None:
        output = next((value for option, value in pairwise(arguments) if option == "-o"), None)
        if archive := _archive_of(arguments):
            self._add_link(rule, directory, arguments, archive)
        elif (call := parse_compiler_call(arguments)) and "-c" in arguments:
            self._add_objects(rule, directory, call, output)
        elif output and (call or _LINKER.search(arguments[0])) and "-S" not in arguments:
            link = self._add_link(rule, directory, arguments, output)
            link.sources.update(
                normalized_join(directory, each) for each in (call.sources if call else ())
            )

    def _add_objects(
        self, rule: MakeRule, directory: str, call: LoggedCompilerCall, output: str | None
    ) -> None:
        for source in call.sources:
            default_output = os.path.splitext(os.path.basename(source))[0] + ".o"
            objects = [normalized_join(directory, output or default_output)]
            objects += [rule.path_of(rule.target)] if rule.compiles else []  # After a `mv`.
            for each in objects:
                self.sources_by_object[each].add(normalized_join(directory, source))

    def _add_link(
        self, rule: MakeRule, directory: str, arguments: Sequence[str], output: str
    ) -> _LinkRule:
        target = rule.path_of(rule.target)
        link = self.links[os.path.relpath(target, self._top_directory)]
        link.outputs |= {target, normalized_join(directory, output)}
        # The prerequisites count too, because the command may read its inputs from a file.
        link.inputs.update(map(rule.path_of, filter(_LINKER_INPUT.search, rule.prerequisites)))
        link.inputs.update(normalized_join(directory, each) for each in _linker_inputs(arguments))
        return link


def _archive_of(arguments: Sequence[str]) -> str | None:
    """The archive that a call of `ar` adds members to."""
    for position, argument in enumerate(arguments[:2]):  # A launcher may come first.
        operands = arguments[position + 1 :]
        if _ARCHIVER.search(argument) and any(map(_ARCHIVE_OPERATION.fullmatch, operands[:2])):
            return next((each for each in operands if each.endswith(".a")), None)
    return None


def _linker_inputs(arguments: Sequence[str]) -> Iterator[str]:
    """For `-lNAME`, these are all the files that the linker would look for."""
    parts = [part for argument in arguments for part in argument.split(",")]  # For `-Wl,`.
    yield from filter(_LINKER_INPUT.search, parts)
    for directory in _option_values("-L", parts):
        for name in _option_values("-l", parts):
            yield from (f"{directory}/lib{name}{suffix}" for suffix in _LIBRARY_SUFFIXES)


def _option_values(option: str, arguments: Sequence[str]) -> list[str]:
    pairs = pairwise([*arguments, ""])
    return [each.removeprefix(option) or after for each, after in pairs if each.startswith(option)]
