"""Provides the programs that custom commands run, such as protoc, while compiling very little."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cindex.buildsystems.cmake.build_directory import cache_entries, read_cache
from cindex.buildsystems.cmake.generated.build_graph import BuildGraph, BuildStep, StepKind
from cindex.buildsystems.cmake.generated.external_project import ExternalProject
from cindex.buildsystems.cmake.generated.job_runner import JobRunner, StepFailed, StepTooExpensive
from cindex.buildsystems.protocol import MAX_COMPILE_STEPS
from cindex.toolchain.programs import probe_version

_ESTIMATED_STEPS_PER_EXTERNAL_PROJECT = 100
_WRAPPER_HEADER = "#!/bin/sh\n# Written by cindex, for as long as it generates files.\n"


def is_too_expensive(graph: BuildGraph, projects: list[ExternalProject], step: BuildStep) -> bool:
    needed = graph.with_dependencies([step])
    cost = sum(other.kind is StepKind.COMPILE for other in needed)
    cost += _ESTIMATED_STEPS_PER_EXTERNAL_PROJECT * len(_projects_to_build(projects, needed))
    return cost > MAX_COMPILE_STEPS


def _projects_to_build(
    projects: list[ExternalProject], steps: list[BuildStep]
) -> list[ExternalProject]:
    needed = (project for project in projects if project.steps["build"] in steps)
    return [project for project in needed if not project.has_stamp("build")]


def build_step(
    runner: JobRunner, projects: list[ExternalProject], step: BuildStep, name: str
) -> None:
    """Build a step and its dependencies. If that costs too much, keep its old output or raise."""
    graph = runner.graph
    if is_too_expensive(graph, projects, step):
        if os.path.exists(step.outputs[0]):
            return
        command = shlex.join(["cmake", "--build", graph.directory, "--target", step.target])
        raise StepTooExpensive(
            f"it needs {name}, which takes too long to build. To build it, run `{command}`"
        )
    with ExitStack() as stack:
        for project in _projects_to_build(projects, graph.with_dependencies([step])):
            source = Path(project.source_dir)
            if not stack.enter_context(runner.dependency_manager.guard_user_edits(source)):
                raise StepFailed(f"building {name} would overwrite your changes in {source}")
        runner.context.report.say(f"Building {name}, because units need the files that it writes")
        runner.build_target(name, graph.directory, step.target)


def find_or_build(runner: JobRunner, project: ExternalProject, name: str) -> str | None:
    """Return the path of the external project's program `name`, or None if CMake cannot supply it.

    A copy on PATH is used if it has exactly the project's version. Else only that target is built.
    """
    host, report = runner.context.host, runner.context.report
    binary_dir = Path(project.binary_dir)
    if not read_cache(binary_dir):
        runner.run_shell(project.name, project.commands_without_stamp("configure"))
    cache = read_cache(binary_dir)
    installed = host.which(name)
    if installed and probe_version(host, installed) in _source_versions(runner, project, cache):
        report.say(f"Using {installed}, which has the same version as {project.name}")
        return installed
    if "CMAKE_HOME_DIRECTORY" not in cache:
        return None
    # The program runs only once, so it is built without optimisation, in a separate directory.
    directory = runner.configuration.state / "generators" / project.name
    options = [
        f"-D{variable}:{cache_type}={value}"
        for variable, cache_type, value in cache_entries(binary_dir)
        if cache_type not in ("INTERNAL", "STATIC")
    ]
    build_type = cache.get("CMAKE_BUILD_TYPE", "").upper()
    for language in ("C", "CXX"):
        options.append(f"-DCMAKE_{language}_FLAGS_{build_type}=-O0 -DNDEBUG -w")
    options += ["-DCMAKE_SKIP_RPATH=OFF", "-G", cache["CMAKE_GENERATOR"]]
    options += ["-S", cache["CMAKE_HOME_DIRECTORY"], "-B", str(directory)]
    report.say(f"Building {name} from {project.name}, because that version is not on PATH")
    runner.run(name, [runner.cmake, *options])
    try:
        runner.build_target(name, str(directory), name)
    except StepFailed:
        if "CMAKE_CXX_STANDARD" in read_cache(directory):
            raise
        # Old code often sets no standard, and compilers now default to C++17.
        report.say(f"Building {name} again, as C++14")
        runner.run(name, [runner.cmake, "-DCMAKE_CXX_STANDARD=14", str(directory)])
        runner.build_target(name, str(directory), name)
    files = filter(Path.is_file, sorted(directory.rglob(name)))
    return next((str(path) for path in files if os.access(path, os.X_OK)), None)


@contextmanager
def wrapper_script(path: str, program: str) -> Iterator[None]:
    """Put a script for `program` at `path`. A symlink would let an install overwrite `program`."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        Path(path).write_bytes(os.fsencode(f'{_WRAPPER_HEADER}exec {shlex.quote(program)} "$@"\n'))
        os.chmod(path, 0o755)
        yield
    finally:
        Path(path).unlink(missing_ok=True)


def is_absent(path: str) -> bool:
    """Whether `path` does not exist, or is only a wrapper script that a killed cindex left."""
    try:
        with open(path, "rb") as file:
            return file.read(len(_WRAPPER_HEADER)) == _WRAPPER_HEADER.encode()
    except OSError:
        return not os.path.exists(path)


def _source_versions(
    runner: JobRunner, project: ExternalProject, cache: dict[str, str]
) -> list[tuple[int, ...]]:
    """The versions that the project's CMake cache and the git tags of its sources give."""
    labels = [cache.get("CMAKE_PROJECT_VERSION", "")]
    if Path(project.source_dir, ".git").exists():
        command = ["git", "tag", "--points-at", "HEAD"]
        tags = runner.context.host.probe(command, cwd=project.source_dir)
        labels += tags.output.split() if tags.ok else []
    matches = filter(None, (re.search(r"\d+(\.\d+)+$", label) for label in labels))
    return [tuple(map(int, match[0].split("."))) for match in matches]
