"""From the answer of `bazel aquery` to commands that hold without its execution root."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from posixpath import join
from typing import Any

import orjson

from cindex.base.shapes import fits
from cindex.model.commands import RawCommand
from cindex.scan.suffixes import HEADER_SUFFIXES

_BAZELS_PATH = re.compile(
    r"(|@|-[IFB]|-i(?:quote|system|dirafter|nclude|sysroot)|--?[a-z-]+=)"
    r"(bazel-out|external|\.\.)(/.*|)",
    re.DOTALL,
)
_TOOL_OUTPUT = re.compile(r"bazel-out/(host|[^/]*-exec(-[^/]*)?)/")
# Module maps only check that `deps` are complete, and exist only after a real build.
_LAYERING_CHECK = ("-fmodule-map-file=", "-fmodule-name=", "-fmodules-strict-decluse")
_ID = (int, str)
_GRAPH = {
    "targets": [{"id": _ID, "label": str}],
    "actions": [{"targetId": _ID, "arguments": [str]}],
}


@dataclass(frozen=True)
class Layout:
    root: str
    execution_root: str
    output_base: str

    def anchored(self, word: str) -> str:
        """A word with its path made absolute, unless that is a path in the checkout.

        Every build replants the execution root with links to only what it needs. The directories
        behind those links stay.
        """
        if not (match := _BAZELS_PATH.fullmatch(word)):
            return word
        option, top, rest = match.groups()
        if top == "bazel-out":
            return f"{option}{self.execution_root}/bazel-out{rest}"
        return f"{option}{self.output_base}/external{rest}"  # `..` is the sibling layout's name.


@dataclass(frozen=True)
class Compile:
    command: RawCommand
    label: str
    is_for_tool: bool
    """It builds a program that the build itself runs."""


def graph_in(answer: str) -> dict[str, Any]:
    """It has no actions if the answer is not as Bazel writes it."""
    # Bazel leaves out what is empty, and a wrapper in tools/bazel may print something first.
    with suppress(ValueError, TypeError):
        graph: dict[str, Any] = {"targets": [], "actions": []}
        graph |= orjson.loads(answer[max(answer.find("{"), 0) :])
        graph["actions"] = [{"targetId": 0, "arguments": []} | each for each in graph["actions"]]
        if fits(graph, _GRAPH):
            return graph
    return {"targets": [], "actions": []}


def compiles_in(graph: dict[str, Any], layout: Layout) -> list[Compile]:
    """Of a source that is built both for the product and for a tool, only the former."""
    found = list(_compiles(graph, layout))
    in_product = {each.command.file for each in found if not each.is_for_tool}
    return [each for each in found if not (each.is_for_tool and each.command.file in in_product)]


def hides_arguments(graph: dict[str, Any]) -> bool:
    """Whether they are in parameter files, which only a real build writes."""
    commands = (action["arguments"] for action in graph["actions"])
    return any(len(words) == 2 and words[1].startswith("@") for words in commands)


def as_written(text: str) -> str:
    """Bazel before 8 takes the bytes of UTF-8 for Latin-1, and prints them so."""
    if not text.isascii():
        with suppress(UnicodeError):
            return text.encode("latin-1").decode()
    return text


def _compiles(graph: dict[str, Any], layout: Layout) -> Iterator[Compile]:
    labels = {target["id"]: as_written(target["label"]) for target in graph["targets"]}
    anchored: dict[str, str] = {}  # Also makes the many equal words one object.
    for action in graph["actions"]:
        written = [word for word in action["arguments"] if not _checks_layering(word)]
        for word in written:
            if word not in anchored:
                anchored[word] = layout.anchored(as_written(word))
        words = tuple(anchored[word] for word in written)
        source = _value_of("-c", words)
        if source and not source.endswith(HEADER_SUFFIXES):
            yield Compile(
                RawCommand(layout.root, join(layout.root, source), words),
                labels.get(action["targetId"], ""),
                is_for_tool=bool(_TOOL_OUTPUT.match(_value_of("-o", written))),
            )


def _checks_layering(word: str) -> bool:
    return word.startswith(_LAYERING_CHECK)


def _value_of(option: str, words: Sequence[str]) -> str:
    return words[words.index(option) + 1] if option in words[:-1] else ""
