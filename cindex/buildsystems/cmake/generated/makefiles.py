"""Reading the Makefiles that CMake writes: a build.make for each target, and their order."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cindex.base.files import is_within
from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step, build_file_text
from cindex.hosts import Host

_RULE = re.compile(r"^([^\s#](?:[^:=\n\\]|\\.)*?) ?:(?: (.*))?\n((?:\t.*\n)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(\w+) = (.*)$", re.MULTILINE)
_BOOKKEEPING = ("/build.make", "/flags.make", "/link.txt", "/compiler_depend.ts", "/cmake_force")


def read_makefiles(directory: Path, make: str, host: Host) -> Graph:
    def absolute(word: str) -> str:
        name = re.sub(r"\\([ #:])", r"\1", word).replace("$(EQUALS)", "=").replace("$$", "$")
        return os.path.normpath(os.path.join(directory, host.to_local(name)))

    order = defaultdict(list)
    for target, needed, _ in _RULE.findall(_text(directory / "CMakeFiles/Makefile2")):
        if target.endswith(".dir/all") and needed.endswith(".dir/all"):
            order[absolute(target)].append(absolute(needed))
    steps: dict[str, Step] = {}
    homes = _text(directory / "CMakeFiles/TargetDirectories.txt").splitlines()
    for home in map(host.to_local, filter(None, homes)):
        text = _text(Path(home, "build.make"))
        variables = {"MAKE": make, **dict(_VARIABLE.findall(text))}
        rules: dict[str, Step] = {}
        for target, needed, recipe in _RULE.findall(text):
            if target == ".PHONY":
                if absolute(needed) in rules:
                    rules[absolute(needed)].is_symbolic = True
            elif not target.startswith((".", "%", "$")) or "/" in target:
                step = rules.setdefault(absolute(target), Step(Kind.GROUP, [absolute(target)]))
                if needed and not absolute(needed).endswith(_BOOKKEEPING):
                    step.inputs.append(absolute(needed))
                step.commands += _commands(recipe, variables)
        # A custom command is repeated in each target that uses it.
        steps = {step.outputs[0]: step for step in _of_target(home, rules, order)} | steps
    return Graph(str(directory), steps.values(), host)


def _of_target(home: str, rules: dict[str, Step], order: dict[str, list[str]]) -> Iterator[Step]:
    earlier_targets = order.get(f"{home}/all", [])
    yield Step(Kind.GROUP, [f"{home}/all"], [f"{home}/build", f"{home}/depend"], earlier_targets)
    for path, step in rules.items():
        if path in (f"{home}/clean", f"{home}/depend"):
            step.commands = []
        only_touches = len(step.commands) == 1 and " -E touch_nocreate " in step.commands[0]
        if only_touches and step.inputs and step.inputs[0] in rules:
            rules[step.inputs[0]].outputs.append(path)  # A further output of that one's command.
            continue
        step.kind = _kind(home, step)
        step.target = os.path.basename(home).removesuffix(".dir")
        step.waits_for = earlier_targets + ([f"{home}/depend"] if step.kind is Kind.COMPILE else [])
        step.is_symbolic |= os.path.dirname(path).endswith("/CMakeFiles")
        yield step


def _kind(home: str, step: Step) -> Kind:
    if not step.commands:
        return Kind.GROUP
    if is_within(step.outputs[0], home) and step.outputs[0].endswith((".o", ".obj", ".gch")):
        return Kind.COMPILE
    if is_within(step.outputs[0], home) and step.outputs[0].endswith((".i", ".s")):
        return Kind.GROUP  # Offered for each source, and needed by nothing.
    is_link = any(" -E cmake_link_script " in command for command in step.commands)
    return Kind.LINK if is_link else Kind.CUSTOM


def _commands(recipe: str, variables: dict[str, str]) -> list[str]:
    def value(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return variables.get(name, f"${{{name}}}") if name else "$"

    lines = (line.lstrip("\t@") for line in recipe.splitlines() if "cmake_echo_color" not in line)
    return [re.sub(r"\$(?:\$|\((\w+)\)|\{(\w+)\})", value, line) for line in lines]


def _text(path: Path) -> str:
    """Targets such as `install` are listed, but have no build.make."""
    return build_file_text(path) if os.path.isfile(path) else ""


def read_depfile(path: str | None, directory: str) -> list[str]:
    """The files that a command says it has read."""
    if not path or not os.path.isfile(path):
        return []
    text = os.fsdecode(Path(path).read_bytes()).replace("\\\n", " ").replace("\0", " ")
    words = (re.sub(r"\\([ #])", r"\1", word) for word in re.findall(r"(?:\\.|\S)+", text))
    return [
        os.path.normpath(os.path.join(directory, word)) for word in words if not word.endswith(":")
    ]
