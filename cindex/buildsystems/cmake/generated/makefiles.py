"""Reads CMake's Makefiles into a build graph.

`TARGET.dir/build.make` holds a target's rules. Makefile2 holds the dependencies between targets.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cindex.base.files import is_within
from cindex.buildsystems.cmake.generated.build_graph import (
    BuildGraph,
    BuildStep,
    StepKind,
    read_build_file,
)
from cindex.hosts import Host

# The groups are the target, the prerequisite (CMake writes only one per rule) and the recipe.
_RULE = re.compile(r"^([^\s#](?:[^:=\n\\]|\\.)*?) ?:(?: (.*))?\n((?:\t.*\n)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(\w+) = (.*)$", re.MULTILINE)
_CMAKE_FILES = ("/build.make", "/flags.make", "/link.txt", "/compiler_depend.ts", "/cmake_force")


def read_makefiles(directory: Path, make: str, host: Host) -> BuildGraph:
    def absolute(escaped: str) -> str:
        name = re.sub(r"\\([ #:])", r"\1", escaped).replace("$(EQUALS)", "=").replace("$$", "$")
        return os.path.normpath(os.path.join(directory, host.to_local(name)))

    depends_on = defaultdict(list)
    makefile2 = _read_if_present(directory / "CMakeFiles/Makefile2")
    for target, prerequisite, _ in _RULE.findall(makefile2):
        if target.endswith(".dir/all") and prerequisite.endswith(".dir/all"):
            depends_on[absolute(target)].append(absolute(prerequisite))
    steps: dict[str, BuildStep] = {}
    listed = _read_if_present(directory / "CMakeFiles/TargetDirectories.txt").splitlines()
    for target_dir in map(host.to_local, filter(None, listed)):
        text = _read_if_present(Path(target_dir, "build.make"))
        variables = {"MAKE": make, **dict(_VARIABLE.findall(text))}
        rules: dict[str, BuildStep] = {}
        for target, prerequisite, recipe in _RULE.findall(text):
            if target == ".PHONY":
                if absolute(prerequisite) in rules:
                    rules[absolute(prerequisite)].is_custom_target = True
            elif not target.startswith((".", "%", "$")) or "/" in target:  # Not make's own rules.
                output = absolute(target)
                step = rules.setdefault(output, BuildStep(StepKind.PHONY, [output]))
                if prerequisite and not absolute(prerequisite).endswith(_CMAKE_FILES):
                    step.inputs.append(absolute(prerequisite))
                step.commands += _expand_recipe(recipe, variables)
        target_steps = _target_steps(target_dir, rules, depends_on[f"{target_dir}/all"])
        # A custom command is repeated in each target that uses it. The first copy is kept.
        steps = {step.outputs[0]: step for step in target_steps} | steps
    return BuildGraph(str(directory), steps.values(), host)


def _target_steps(
    target_dir: str, rules: dict[str, BuildStep], earlier_targets: list[str]
) -> Iterator[BuildStep]:
    """Turn the rules of one build.make into steps, with their kinds and order-only inputs."""
    depend = f"{target_dir}/depend"
    yield BuildStep(
        StepKind.PHONY, [f"{target_dir}/all"], [f"{target_dir}/build", depend], earlier_targets
    )
    for path, step in rules.items():
        if path in (f"{target_dir}/clean", depend):
            step.commands = []
        # For each further output of a custom command, CMake writes a rule that only touches it.
        only_touches = len(step.commands) == 1 and " -E touch_nocreate " in step.commands[0]
        if only_touches and step.inputs and step.inputs[0] in rules:
            rules[step.inputs[0]].outputs.append(path)
            continue
        step.kind = _kind_of_step(target_dir, step)
        step.target = os.path.basename(target_dir).removesuffix(".dir")
        is_compile = step.kind is StepKind.COMPILE
        step.order_only_inputs = [*earlier_targets, depend] if is_compile else earlier_targets
        if os.path.dirname(path).endswith("/CMakeFiles"):  # add_custom_target's rule is there.
            step.is_custom_target = True
        yield step


def _kind_of_step(target_dir: str, step: BuildStep) -> StepKind:
    output = step.outputs[0]
    if not step.commands:
        return StepKind.PHONY
    if is_within(output, target_dir) and output.endswith((".o", ".obj", ".gch")):
        return StepKind.COMPILE
    if is_within(output, target_dir) and output.endswith((".i", ".s")):
        return StepKind.PHONY  # CMake offers these rules for each source, but nothing uses them.
    is_link = any(" -E cmake_link_script " in command for command in step.commands)
    return StepKind.LINK if is_link else StepKind.CUSTOM


def _expand_recipe(recipe: str, variables: dict[str, str]) -> list[str]:
    """The shell commands of a recipe. An unknown variable is left for the shell to expand."""

    def expand(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        return variables.get(name, f"${{{name}}}") if name else "$"  # `$$` has no name.

    lines = (line.lstrip("\t@") for line in recipe.splitlines() if "cmake_echo_color" not in line)
    return [re.sub(r"\$(?:\$|\((\w+)\)|\{(\w+)\})", expand, line) for line in lines]


def _read_if_present(path: Path) -> str:
    """The text, or "" if the file is absent. A target such as `install` has no build.make."""
    return read_build_file(path) if os.path.isfile(path) else ""


def read_depfile(path: str | None, directory: str) -> list[str]:
    """The absolute paths of the prerequisites in a custom command's DEPFILE."""
    if not path or not os.path.isfile(path):
        return []
    text = os.fsdecode(Path(path).read_bytes()).replace("\\\n", " ").replace("\0", " ")
    names = (re.sub(r"\\([ #])", r"\1", name) for name in re.findall(r"(?:\\.|\S)+", text))
    prerequisites = (name for name in names if not name.endswith(":"))
    return [os.path.normpath(os.path.join(directory, name)) for name in prerequisites]
