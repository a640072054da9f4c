"""Getting the programs that generate files, at the least cost."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cindex.buildsystems.cmake.build_directory import cache_entries, read_cache
from cindex.buildsystems.cmake.generated.external import External
from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step
from cindex.buildsystems.cmake.generated.jobs import Jobs, OutOfReach, StepFailed
from cindex.toolchain.programs import version_of

# protoc takes about 200 and llvm-tblgen 300. A generator that links a framework takes thousands.
MOST_COMPILES = 400
_COMPILES_PER_EXTERNAL = 100
_STAND_IN = "#!/bin/sh\n# Written by cindex, for as long as it generates files.\n"


def is_too_much(graph: Graph, externals: list[External], step: Step) -> bool:
    needed = graph.closure([step])
    compiles = sum(each.kind is Kind.COMPILE for each in needed)
    return compiles + _COMPILES_PER_EXTERNAL * len(_unbuilt(externals, needed)) > MOST_COMPILES


def _unbuilt(externals: list[External], needed: list[Step]) -> list[External]:
    return [
        each for each in externals if each.steps["build"] in needed and not each.has_done("build")
    ]


def build_in_project(
    jobs: Jobs, graph: Graph, externals: list[External], step: Step, name: str
) -> None:
    """Have the real build make one of the project's own targets, if that is little work."""
    if is_too_much(graph, externals, step):
        if os.path.exists(step.outputs[0]):
            return
        command = shlex.join(["cmake", "--build", graph.directory, "--target", step.target])
        raise OutOfReach(
            f"it takes {name}, which is too much of the build. For that, run `{command}`"
        )
    with ExitStack() as stack:
        for external in _unbuilt(externals, graph.closure([step])):
            if not stack.enter_context(jobs.dependency_manager.patching(Path(external.source))):
                raise StepFailed(
                    f"building {name} would overwrite your changes in {external.source}"
                )
        jobs.context.report.say(f"Building {name}, as units need what it writes")
        jobs.build(name, graph.directory, step.target)


def program_of_external(jobs: Jobs, external: External, name: str) -> str | None:
    """One on PATH of the very same version, else one built alone if CMake builds it."""
    host = jobs.context.host
    if not read_cache(Path(external.binary)):
        jobs.shell(external.name, external.unstamped("configure"))
    installed = host.which(name)
    if installed and version_of(host, installed) in _versions(jobs, external):
        jobs.context.report.say(f"Using {installed}, which is the version that {external.name} has")
        return installed
    cache = read_cache(Path(external.binary))
    if "CMAKE_HOME_DIRECTORY" not in cache:
        return None
    # A directory of our own, as a generator that runs once is best built unoptimised.
    directory = jobs.configuration.state / "generators" / external.name
    entries = cache_entries(Path(external.binary))
    options = [
        f"-D{key}:{kind}={value}"
        for key, kind, value in entries
        if kind not in ("INTERNAL", "STATIC")
    ]
    build_type = cache.get("CMAKE_BUILD_TYPE", "").upper()
    options += [
        f"-DCMAKE_{language}_FLAGS_{build_type}=-O0 -DNDEBUG -w" for language in ("C", "CXX")
    ]
    options += [
        "-DCMAKE_SKIP_RPATH=OFF",
        "-G",
        cache["CMAKE_GENERATOR"],
        "-S",
        cache["CMAKE_HOME_DIRECTORY"],
    ]
    jobs.context.report.say(
        f"Building {name} from {external.name}, as none of its version is on PATH"
    )
    jobs.run(name, [jobs.configuration.cmake, *options, "-B", str(directory)])
    try:
        jobs.build(name, str(directory), name)
    except StepFailed:
        if "CMAKE_CXX_STANDARD" in read_cache(directory):
            raise
        # Old code often names no standard, and compilers have since gone over to C++17.
        jobs.context.report.say(f"Building {name} again, as C++14")
        jobs.run(name, [jobs.configuration.cmake, "-DCMAKE_CXX_STANDARD=14", str(directory)])
        jobs.build(name, str(directory), name)
    built = (
        path
        for path in sorted(directory.rglob(name))
        if path.is_file() and os.access(path, os.X_OK)
    )
    return next(map(str, built), None)


@contextmanager
def standing_in(path: str, program: str) -> Iterator[None]:
    """Let `program` answer at `path`. A script, as an install would write through a link."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        Path(path).write_bytes(os.fsencode(f'{_STAND_IN}exec {shlex.quote(program)} "$@"\n'))
        os.chmod(path, 0o755)
        yield
    finally:
        Path(path).unlink(missing_ok=True)


def is_absent(path: str) -> bool:
    """A stand-in that a killed run left behind counts as nothing."""
    try:
        with open(path, "rb") as file:
            return file.read(len(_STAND_IN)) == _STAND_IN.encode()
    except OSError:
        return not os.path.exists(path)


def _versions(jobs: Jobs, external: External) -> list[tuple[int, ...]]:
    """Every version that its sources go by."""
    names = [read_cache(Path(external.binary)).get("CMAKE_PROJECT_VERSION", "")]
    if Path(external.source, ".git").exists():
        tags = jobs.context.host.probe(["git", "tag", "--points-at", "HEAD"], cwd=external.source)
        names += tags.output.split() if tags.ok else []
    numbers = filter(None, (re.search(r"\d+(\.\d+)+$", name) for name in names))
    return [tuple(map(int, number[0].split("."))) for number in numbers]
