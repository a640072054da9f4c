"""Reads the rules that a dry run reports: each target with its prerequisites and its commands."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from cindex.buildsystems.make.directories import DIRECTORY_MARKER
from cindex.buildsystems.make.hook import PREREQUISITES_SEPARATOR, TARGET_MARKER
from cindex.buildsystems.make.shell import ShellSyntaxError, SimpleCommand, is_make, parse_line

_CALLS_MAKE = re.compile(r"(?:^|[\s;&|(/'\"])g?make(?:$|[\s;)'\"])")
# A command follows its marker. A backslash at the end of a line continues the command.
_REPORTED_COMMAND = re.compile(
    rf"^{DIRECTORY_MARKER}(?P<directory>.*)\n(?:cindex: read .*\n)?"
    rf"{TARGET_MARKER}(?P<target>.*?){PREREQUISITES_SEPARATOR}(?P<prerequisites>.*)\n"
    r"(?P<command>(?!cindex: )(?:.*\\\n)*.*)",
    re.MULTILINE,
)


@dataclass(eq=False)
class MakeRule:
    directory: str
    target: str
    prerequisites: list[str]
    commands: list[str] = field(default_factory=list)

    def path_of(self, name: str) -> str:
        """The absolute path of the target or of a prerequisite, on make's host."""
        return os.path.normpath(os.path.join(self.directory, name))

    @property
    def compiles(self) -> bool:
        return self.target.endswith((".o", ".lo", ".obj"))

    @property
    def calls_make(self) -> bool:
        return any(map(_CALLS_MAKE.search, self.commands))

    def sub_makes(self) -> Iterator[SimpleCommand]:
        """The calls of make in the recipe. A loop gives a call for each iteration."""
        for line in filter(_CALLS_MAKE.search, self.commands):
            with suppress(ShellSyntaxError):
                for command in parse_line(line, {}, self._substitute):
                    program = next((each for each in command.arguments if "=" not in each), "")
                    if is_make(program):
                        yield command

    def _substitute(self, command: str, cd_path: str) -> str | None:
        return self.path_of(cd_path) if command == "pwd" else None


def read_rules(output: str) -> list[MakeRule]:
    """The rules in the order in which a build would run them."""
    rules: dict[tuple[str, str], MakeRule] = {}
    for match in _REPORTED_COMMAND.finditer(output):
        key = match["directory"], match["target"]
        if key not in rules:
            rules[key] = MakeRule(*key, match["prerequisites"].split())
        rules[key].commands.append(match["command"].replace("\\\n", ""))
    return list(rules.values())
