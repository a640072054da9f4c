"""Turns the output of `bazel aquery` into commands that run from the root of the checkout."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from posixpath import join

import msgspec

from cindex.base.state_files import OsString
from cindex.model.commands import RawCommand
from cindex.scan.suffixes import HEADER_SUFFIXES

# The groups are any option before the path, the path's first component, and the rest of the path.
_BAZEL_PATH_ARGUMENT = re.compile(
    r"(|@|-[IFB] *|-i(?:quote|system|dirafter|nclude|sysroot) *|--?[a-z-]+[= ])"
    r"(bazel-out|external|\.\.)(/.*|)",
    re.DOTALL,
)
_TOOL_OUTPUT = re.compile(r"bazel-out/(host|[^/]*-exec(-[^/]*)?)/")
# Module maps only serve to check that `deps` are complete, and exist only after a real build.
_LAYERING_CHECK = ("-fmodule-map-file=", "-fmodule-name=", "-fmodules-strict-decluse")

TEST_MNEMONIC = "TestRunner"


class _AqueryTarget(msgspec.Struct):
    id: int | str
    label: OsString


class _AqueryAction(msgspec.Struct, rename="camel"):
    target_id: int | str = 0
    mnemonic: str = ""
    arguments: list[str] = []

    def __post_init__(self) -> None:
        # A graph has millions of arguments, so checking each as an OsString would be slow.
        if "\0" in "".join(self.arguments):
            raise ValueError("an argument contains a NUL character")


class ActionGraph(msgspec.Struct):
    """The JSON output of `bazel aquery`, in which Bazel omits empty fields."""

    targets: list[_AqueryTarget] = []
    actions: list[_AqueryAction] = []

    def uses_parameter_files(self) -> bool:
        """Whether some arguments are in parameter files, which only a real build writes."""
        commands = (each.arguments for each in self.actions if each.mnemonic != TEST_MNEMONIC)
        return any(len(arguments) == 2 and arguments[1].startswith("@") for arguments in commands)

    def test_labels(self) -> list[str]:
        tests = {action.target_id for action in self.actions if action.mnemonic == TEST_MNEMONIC}
        return sorted({repair_encoding(each.label) for each in self.targets if each.id in tests})


class BazelDirectories(msgspec.Struct, frozen=True):
    """The directories that `bazel info` reports under these names."""

    workspace: str
    execution_root: str
    output_base: str

    def make_absolute(self, argument: str) -> str:
        """Make the path in an argument absolute, unless it is a path in the checkout.

        `external/NAME` in the execution root is a link, which Bazel deletes when a build does not
        need that repository. The result therefore names the link's target in the output base.
        """
        if not (match := _BAZEL_PATH_ARGUMENT.fullmatch(argument)):
            return argument
        option, first_component, rest = match.groups()
        if first_component == "bazel-out":
            return f"{option}{self.execution_root}/bazel-out{rest}"
        # The sibling repository layout writes `..` in place of `external`.
        return f"{option}{self.output_base}/external{rest}"


@dataclass(frozen=True)
class CompileAction:
    command: RawCommand
    label: str
    is_for_tool: bool
    """Whether the action compiles a build tool, such as protoc, that the build itself runs."""


def parse_action_graph(output: str) -> ActionGraph:
    """Return an empty graph if the output is not what `bazel aquery` writes."""
    json_start = max(output.find("{"), 0)  # A wrapper in tools/bazel may print something first.
    try:
        return msgspec.json.decode(output[json_start:], type=ActionGraph)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ActionGraph()


def compile_actions(graph: ActionGraph, directories: BazelDirectories) -> list[CompileAction]:
    """Return the actions. If a target and a build tool share a source, omit the tool's action."""
    actions = list(_all_actions(graph, directories))
    in_targets = {action.command.file for action in actions if not action.is_for_tool}
    return [each for each in actions if not (each.is_for_tool and each.command.file in in_targets)]


def repair_encoding(text: str) -> str:
    """Bazel before version 8 prints the bytes of UTF-8 text as if they were Latin-1."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def _all_actions(graph: ActionGraph, directories: BazelDirectories) -> Iterator[CompileAction]:
    labels = {target.id: repair_encoding(target.label) for target in graph.targets}
    # The cache also saves memory, since equal arguments become one object.
    convert = cache(lambda argument: directories.make_absolute(repair_encoding(argument)))
    root = directories.workspace
    for action in graph.actions:
        if action.mnemonic == TEST_MNEMONIC:
            continue
        original = [each for each in action.arguments if not each.startswith(_LAYERING_CHECK)]
        arguments = tuple(map(convert, original))
        source = _option_value("-c", arguments)
        if source and not source.endswith(HEADER_SUFFIXES):
            command = RawCommand(root, join(root, source), arguments)
            is_for_tool = bool(_TOOL_OUTPUT.match(_option_value("-o", original)))
            yield CompileAction(command, labels.get(action.target_id, ""), is_for_tool)


def _option_value(option: str, arguments: Sequence[str]) -> str:
    return arguments[arguments.index(option) + 1] if option in arguments[:-1] else ""
