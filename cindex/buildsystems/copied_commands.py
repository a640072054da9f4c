"""Rewrites commands that were made in a copy of the checkout, so that they read the checkout.

A directory of the copy corresponds to two directories: the checkout's, and its counterpart in the
mirror of generated files. Wherever the compiler would search one, it now searches both.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from cindex.base.files import is_within
from cindex.buildsystems.include_scan import IncludeFollower, group_units
from cindex.buildsystems.source_copy import SourceCopy
from cindex.context import Context
from cindex.model.commands import RawCommand

_DIRECTORY_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter)(.*)", re.DOTALL)
_FILE_OPTIONS = ("-include", "-imacros")


def commands_for_checkout(
    context: Context,
    copy: SourceCopy,
    commands: list[RawCommand],
    preferred: Sequence[RawCommand] = (),
) -> list[RawCommand]:
    """Also brings the mirror up to date. The paths in the result are local.

    `preferred` commands were made in the checkout, and replace any others for their sources.
    """
    copy.update_mirror()
    rewriter = _CommandRewriter(context, copy)
    rewritten = list(map(rewriter.rewrite, preferred))
    covered = {command.file for command in rewritten}
    rewritten += [each for each in map(rewriter.rewrite, commands) if each.file not in covered]
    by_directory = defaultdict(list)
    for command in rewritten:
        by_directory[os.path.dirname(command.file)].append(command)
    quote_flags = {each: rewriter.quote_flags(each, group) for each, group in by_directory.items()}
    return [_with_flags(each, quote_flags[os.path.dirname(each.file)]) for each in rewritten]


def source_locator(context: Context, copy: SourceCopy) -> Callable[[str], str]:
    """A function from a source's absolute path in the copy to the `file` of its command."""
    rewriter = _CommandRewriter(context, copy)
    return lambda source: rewriter.rewrite(RawCommand("/", source, ())).file


def _with_flags(command: RawCommand, flags: list[str]) -> RawCommand:
    return replace(command, arguments=(*command.arguments, *flags))


class _CommandRewriter:
    def __init__(self, context: Context, copy: SourceCopy) -> None:
        self._host = host = context.host
        self._root, self._mirror = str(copy.root), str(copy.mirror)
        self._in_checkout = cache(
            lambda text: host.to_local(text).replace(str(copy.path), self._root)
        )
        self._follower = IncludeFollower(context.workspace.contains, lambda path: False, [], host)

    def rewrite(self, command: RawCommand) -> RawCommand:
        directory = self._in_checkout(command.directory)
        file = self._existing_file(directory, self._in_checkout(command.file))
        file = os.path.normpath(os.path.join(directory, file))
        arguments = (file if each == command.file else each for each in command.arguments)
        local_arguments = map(self._in_checkout, arguments)
        return RawCommand(directory, file, tuple(self._with_mirror(directory, local_arguments)))

    def quote_flags(self, directory: str, commands: list[RawCommand]) -> list[str]:
        """`-iquote` flags for includes that relied on a generated file being beside a source."""
        counterpart = self._counterpart(directory)
        needed = [counterpart] if counterpart and _has_files(counterpart) else []
        while True:
            flags = [flag for each in needed for flag in ("-iquote", each)]
            units = group_units((_with_flags(command, flags) for command in commands), self._host)
            found = {
                counterpart
                for name, searched in self._follower.scan(units).unresolved.items()
                for counterpart in filter(None, map(self._counterpart, searched))
                if os.path.isfile(os.path.normpath(os.path.join(counterpart, name)))
            }
            if found <= set(needed):
                return flags
            for each in sorted(found - set(needed)):
                if is_within(each, self._mirror):  # "../config.h" needs the directory to exist.
                    os.makedirs(each, exist_ok=True)
                needed.append(each)

    def _with_mirror(self, directory: str, arguments: Iterator[str]) -> Iterator[str]:
        for argument in arguments:
            if argument in _FILE_OPTIONS:
                yield from (argument, self._existing_file(directory, next(arguments, "")))
            elif argument.startswith("@"):
                yield "@" + self._existing_file(directory, argument[1:])
            elif argument != "-I-" and (match := _DIRECTORY_OPTION.fullmatch(argument)):
                path = match[2] or next(arguments, "")
                absolute = os.path.normpath(os.path.join(directory, path))
                mirrored = self._counterpart(absolute)
                has_mirror = mirrored and os.path.isdir(mirrored)
                if os.path.isdir(absolute) or not has_mirror:
                    yield from (match[1], path)
                if mirrored and has_mirror:
                    yield from (match[1], mirrored)
            else:
                yield argument

    def _existing_file(self, directory: str, path: str) -> str:
        """The path of the generated file if the checkout has no such file, and otherwise `path`."""
        absolute = os.path.normpath(os.path.join(directory, path))
        mirrored = None if os.path.exists(absolute) else self._counterpart(absolute)
        return mirrored if mirrored and os.path.exists(mirrored) else path

    def _counterpart(self, path: str) -> str | None:
        """The path in the mirror for a path in the checkout, and the other way round."""
        if is_within(path, self._mirror):
            return self._root + path.removeprefix(self._mirror)
        return self._mirror + path.removeprefix(self._root) if is_within(path, self._root) else None


def _has_files(directory: str) -> bool:
    return bool(next(os.walk(directory), ("", [], []))[2])
