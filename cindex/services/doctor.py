"""The programs and toolkits that cindex stands on: which are here, and how to get the others."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from cindex import __version__
from cindex.base.errors import CindexError
from cindex.buildsystems.make import has_makefile
from cindex.hosts import Host, LocalHost
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.libclang.probes import preprocessor_environment
from cindex.toolchain.cuda import find_toolkit
from cindex.toolchain.cuda_choices import choose_host_compiler
from cindex.toolchain.programs import find_program, version_of
from cindex.toolchain.python import locate_python
from cindex.workspace.settings import Settings

_REINSTALL = "install cindex again, in an environment of its own"
_GET_CUDA = (
    "install NVIDIA's toolkit (no GPU or driver is needed), or `conda install -c conda-forge "
    "cuda-toolkit`; set CUDA_HOME if it is in an unusual place"
)


@dataclass(frozen=True)
class ToolStatus:
    name: str
    purpose: str
    path: str | None
    """None if it is missing or doesn't work."""
    version: str = ""
    fix: str = ""
    required: bool = False
    """This checkout can't be built without it."""


def check_tools(host: Host, settings: Settings, root: Path) -> Iterator[ToolStatus]:
    uses_cmake = not settings.from_file and (root / "CMakeLists.txt").is_file()
    uses_make = not settings.from_file and not uses_cmake and has_makefile(root)
    python = locate_python(host, settings.python)

    here = LocalHost() if host.is_remote else host

    def program(
        purpose: str, package: str, *names: str, required: bool = False, on: Host = host
    ) -> ToolStatus:
        path = next(filter(None, map(on.which, names)), None)
        return _runs(on, names[0], purpose, path, f"apt install {package}", required)

    yield ToolStatus("cindex", "this program", sys.executable, __version__)
    yield from _libclang(settings, needs_library=not host.is_remote)
    yield program("configuring", "g++", "c++", "g++", "clang++")
    for name in ("cmake", "ninja"):
        fix = f"apt install {name}" + ("-build" if name == "ninja" else "")
        yield _runs(host, name, "CMake projects", _ours_or_theirs(host, name), fix, uses_cmake)
    yield program("Make projects", "make", "make", "gmake", required=uses_make)
    yield _compiledb(uses_make)
    yield program("fetching dependencies", "git", "git", on=here)
    yield _runs(host, "python", "projects with Python bindings", python, "give --python PATH")
    yield from _cuda(host, python)
    # Not run: Bazelisk would download a release in order to tell its version.
    bazel = host.which("bazel") or host.which("bazelisk")
    yield ToolStatus("bazel", "Bazel projects", bazel, fix="install Bazelisk")
    yield program("`cindex debug`", "gdb", "gdb")
    releases = (f"clangd-{number}" for number in range(30, 13, -1))
    yield program(
        "editors", "clangd, or let your editor's extension fetch it", "clangd", *releases, on=here
    )


def _runs(
    host: Host, name: str, purpose: str, path: str | None, fix: str, required: bool = False
) -> ToolStatus:
    version = ".".join(map(str, version_of(host, path))) if path else ""
    if path and not version:
        fix = f"{path} does not run; {fix}"
    return ToolStatus(name, purpose, path if version else None, version, fix, required)


def _ours_or_theirs(host: Host, name: str) -> str | None:
    try:
        return find_program(host, name)
    except CindexError:
        return None


def _libclang(settings: Settings, needs_library: bool) -> Iterator[ToolStatus]:
    """It is loaded, in a worker, and asked where it would look for the standard library."""
    try:
        libclang = find_libclang(settings.libclang)
        with closing(WorkerPool(libclang, jobs=1, timeout=60)) as pool:
            answer = preprocessor_environment(pool, ["-x", "c++"])
    except CindexError as error:
        yield ToolStatus("libclang", "parsing", None, fix=" ".join(error.args), required=True)
        return
    parts = (
        answer.macros.get(f"__clang_{part}__", "") for part in ("major", "minor", "patchlevel")
    )
    version = ".".join(filter(None, map(str.strip, parts)))
    path = str(libclang.library) if version else None
    yield ToolStatus("libclang", "parsing", path, version, _REINSTALL, required=True)
    if version and needs_library:
        holders = (each for each in answer.angled_directories if Path(each, "vector").is_file())
        directory = next((str(Path(each).resolve()) for each in holders), None)
        yield ToolStatus("C++ library", "parsing C++", directory, fix="apt install g++")


def _compiledb(required: bool) -> ToolStatus:
    try:
        package = metadata.distribution("compiledb")
        path, version = str(package.locate_file("compiledb")), package.version
    except metadata.PackageNotFoundError:
        path, version = None, ""
    return ToolStatus("compiledb", "Make projects and logs", path, version, _REINSTALL, required)


def _cuda(host: Host, python: str | None) -> Iterator[ToolStatus]:
    toolkit = find_toolkit(host, python)
    if not toolkit:
        yield ToolStatus("CUDA", "CUDA code", None, fix=_GET_CUDA)
        return
    yield ToolStatus("CUDA", "CUDA code", toolkit.root, ".".join(map(str, toolkit.version)))
    fix = "install a g++ of a release that this nvcc supports"
    compiler = choose_host_compiler(host, toolkit)
    yield _runs(host, "CUDA host compiler", "configuring CUDA projects", compiler, fix)
