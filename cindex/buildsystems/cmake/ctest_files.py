"""Reads the tests from the CTestTestfile.cmake files that CMake generates, without running them.

`ctest --show-only=json-v1` is no substitute: it omits the command of a test that is not built.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TEST_FILE = "CTestTestfile.cmake"

_TOKEN = re.compile(
    r"#[^\n]*|(?P<parenthesis>[()])|\[(?P<level>=*)\[\n?(?P<bracket>.*?)\](?P=level)\]"
    r'|"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<unquoted>(?:[^\s()"\\#]|\\.)+)',
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t", "\n": "", ";": "\\;"}
_PLACEHOLDER_SUFFIX = "_NOT_BUILT"
_CONFIGURATION_VARIABLE = "${CTEST_CONFIGURATION_TYPE}"


@dataclass
class CTestTest:
    name: str
    command: list[str]
    properties: dict[str, str]


@dataclass
class CTestDirectory:
    tests: list[CTestTest] = field(default_factory=list)
    """Both branches of every `if` are read, so a test is listed once for each configuration."""
    discovering_targets: list[str] = field(default_factory=list)


def read_ctest_directory(
    directory: Path, configurations: Sequence[str], to_local: Callable[[str], str]
) -> CTestDirectory:
    """The tests of one build directory, without those of its subdirectories."""
    result = CTestDirectory()
    properties: dict[str, dict[str, str]] = defaultdict(dict)
    pending, seen = [directory / TEST_FILE], set()
    while pending:
        if (file := pending.pop()) in seen or not os.path.isfile(file):
            continue
        seen.add(file)
        included, is_discovery_script = [], False
        for command, arguments in _commands(os.fsdecode(file.read_bytes())):
            match command, arguments:
                case "add_test", [name, program] if _is_placeholder(name, program):
                    result.discovering_targets.append(name.removesuffix(_PLACEHOLDER_SUFFIX))
                    is_discovery_script = True
                case "add_test", [name, program, *rest] if program != "NOT_AVAILABLE":
                    result.tests.append(CTestTest(name, [program, *rest], properties[name]))
                case "set_tests_properties", [name, "PROPERTIES", *pairs]:
                    properties[name].update(zip(pairs[::2], pairs[1::2], strict=False))
                case "include", [path, *_]:
                    included += [path.replace(_CONFIGURATION_VARIABLE, c) for c in configurations]
        if not is_discovery_script:  # Its list of tests is only as recent as the user's last build.
            pending += (directory / to_local(path) for path in included)
    return result


def _is_placeholder(name: str, program: str) -> bool:
    """`gtest_discover_tests` declares this test in place of those of a target that is not built."""
    return name == program and name.endswith(_PLACEHOLDER_SUFFIX)


def _commands(script: str) -> Iterator[tuple[str, list[str]]]:
    """The name and the arguments of each command. Variables are not expanded."""
    name, depth = "", 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(script):
        kind = token.lastgroup
        if kind == "parenthesis":
            depth = depth + 1 if token[kind] == "(" else max(depth - 1, 0)
            if not depth:
                yield name, arguments
                arguments = []
        elif kind and not depth:
            name = token[kind].lower()
        elif kind == "bracket":
            arguments.append(token[kind])
        elif kind:
            arguments.append(_ESCAPE.sub(_unescape, token[kind]))


def _unescape(escape: re.Match[str]) -> str:
    return _ESCAPED_CHARACTERS.get(escape[1], escape[1])
