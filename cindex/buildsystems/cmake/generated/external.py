"""ExternalProject_Add's projects: where they lie, and what their steps do."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step, shell_words
from cindex.hosts import Host

_HEADER = re.compile(
    r"\.(h|hh|hpp|hxx|h\+\+|cuh|inc|inl|ipp|tcc|def)(\.(in|cmake|cmakein))?$", re.I
)
_TOUCH_STAMP = re.compile(r' -E touch (?:"[^"]*-|\S*-)(?:configure|build|install)"?(?= |$)')


@dataclass(eq=False)
class External:
    name: str
    stamps: str
    """Each of its steps makes a file of this path, a dash and the step's name."""
    steps: dict[str, Step]
    source: str
    binary: str
    prefix: str
    host: Host

    def unstamped(self, step: str) -> list[str]:
        """A step's commands, without the one that tells the real build that it is done."""
        return [_TOUCH_STAMP.sub(" -E echo_append", line) for line in self.steps[step].commands]

    def script(self, step: str) -> str:
        """A step's commands as text, with the files that LOG_* and CMAKE_CACHE_ARGS put them in."""
        text = "\n".join(self.steps[step].commands)
        directories = Path(self.stamps).parents[
            :2
        ]  # Each configuration may have a directory of stamps.
        files = [path for each in directories for path in each.glob(f"{self.name}-{step}-*.cmake")]
        files += (
            Path(self.host.to_local(word[2:]))
            for word in shell_words(text)
            if re.match(r"-C/.*\.cmake$", word)
        )
        if step == "configure":
            files += Path(self.prefix).glob(f"tmp/{self.name}-cache*.cmake")
        return "\n".join(
            [text, *(os.fsdecode(each.read_bytes()) for each in files if each.is_file())]
        )

    def does_nothing(self, step: str) -> bool:
        return " -E echo_append" in self.steps[step].commands[0]

    def fetches(self, step: Step) -> bool:
        return step is self.steps["download"] and not self.does_nothing("download")

    def edits_sources(self, step: Step) -> bool:
        is_first = step in (self.steps["mkdir"], self.steps["download"])
        return not is_first and " -E echo_append" not in step.commands[0]

    def has_done(self, step: str) -> bool:
        return os.path.exists(f"{self.stamps}-{step}")

    def claims(self, path: str, roots: tuple[str, ...]) -> bool:
        """Whether a path lies in one of its directories, or in one that its commands name."""
        while path.startswith(tuple(f"{root}/" for root in roots)) and path not in roots:
            if path in (self.source, self.binary, self.prefix):
                return True
            if re.search(
                re.escape(self.host.to_remote(path)) + r"/?(?![\w./+-])", self.all_scripts
            ):
                return True
            path = os.path.dirname(path)
        return bool(
            re.search(
                rf'(?i)prefix\S*[= ]"?{re.escape(self.host.to_remote(path))}/?(?![\w./+-])',
                self.all_scripts,
            )
        )

    def files(self) -> Iterator[str]:
        for directory, subdirectories, names in os.walk(self.source):
            subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
            yield from (f"{directory}/{name}" for name in sorted(names))

    def headers(self) -> list[str]:
        """With the templates of headers."""
        return list(filter(_HEADER.search, self.files()))

    @cached_property
    def all_scripts(self) -> str:
        return "\n".join(map(self.script, ("configure", "build", "install"))).replace("\\ ", " ")


def find_externals(graph: Graph) -> list[External]:
    externals = []
    custom = [step for step in graph.steps if step.kind is Kind.CUSTOM]
    for first in custom:
        stamps = first.outputs[0].removesuffix("-mkdir")
        if stamps == first.outputs[0]:
            continue
        outputs = ((path, step) for step in custom for path in step.outputs)
        steps = {
            path[len(stamps) + 1 :]: step for path, step in outputs if path.startswith(f"{stamps}-")
        }
        directories = _directories_made_by(first, graph.host)
        if len(directories) >= 3 and steps.keys() >= {"download", "configure", "build", "install"}:
            name, (source, binary, prefix) = os.path.basename(stamps), directories[:3]
            externals.append(External(name, stamps, steps, source, binary, prefix, graph.host))
    return externals


def _directories_made_by(step: Step, host: Host) -> list[str]:
    """The source, binary and install directories come first: in a script, or in older CMake inline."""
    words = shell_words(" ".join(step.commands))
    pairs = list(pairwise(words))
    directories = [word for before, word in pairs if before == "make_directory"]
    for script in (Path(host.to_local(word)) for before, word in pairs if before == "-P"):
        text = os.fsdecode(script.read_bytes()) if script.is_file() else ""
        directories += re.findall(r'^\s*(?:file\(MAKE_DIRECTORY )?"(/.*)"\)?$', text, re.MULTILINE)
    return [os.path.normpath(host.to_local(each)) for each in directories]
