"""Checks which programs and toolkits are installed, and says how to get the missing ones."""

import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from cindex import __version__
from cindex.base.errors import CindexError
from cindex.buildsystems.detection import BUILD_SYSTEMS, detect, load_build_system
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram
from cindex.hosts import Host, LocalHost
from cindex.libclang.binding import IS_COMPILED, binding
from cindex.libclang.locate import find_libclang
from cindex.libclang.pool import WorkerPool
from cindex.libclang.probes import preprocessor_environment
from cindex.toolchain.cuda import find_toolkit
from cindex.toolchain.cuda_choices import choose_host_compiler
from cindex.toolchain.programs import find_program, probe_version
from cindex.toolchain.python import locate_python
from cindex.workspace.settings import Settings

_REINSTALL = "install cindex again, in an environment of its own"
_INSTALL_CUDA = (
    "install NVIDIA's toolkit (no GPU or driver is needed), or `conda install -c conda-forge "
    "cuda-toolkit`; set CUDA_HOME if it is in an unusual place"
)
_COMPILER = ExternalProgram(("c++", "g++", "clang++"), "configuring", "apt install g++")
_GIT = ExternalProgram(("git",), "fetching dependencies", "apt install git")
_GDB = ExternalProgram(("gdb",), "`cindex debug`", "apt install gdb")
_CLANGD = ExternalProgram(
    ("clangd", *(f"clangd-{version}" for version in range(30, 13, -1))),
    "editors",
    "apt install clangd, or let your editor's extension fetch it",
)


@dataclass(frozen=True)
class ToolStatus:
    name: str
    purpose: str
    path: str | None
    """None if the tool is missing or does not run."""
    version: str = ""
    fix: str = ""
    required: bool = False
    """`cindex build` cannot work on this checkout without the tool."""


def check_tools(host: Host, settings: Settings, root: Path) -> Iterator[ToolStatus]:
    python = locate_python(host, settings.python)
    local_host = LocalHost()
    yield ToolStatus("cindex", "this program", sys.executable, __version__)
    yield from _check_libclang(settings, check_standard_library=host.uses_local_system_headers)
    yield ToolStatus(
        "compiled binding",
        "indexing faster",
        binding.__file__ if IS_COMPILED else None,
        fix="apt install g++ python3-dev, then install cindex again with pip's --no-cache-dir",
    )
    yield _check_program(host, _COMPILER)
    yield from _check_build_programs(host, detect(root, settings))
    yield _check_program(local_host, _GIT)
    yield _check_runs(host, "python", "projects with Python bindings", python, "give --python PATH")
    yield from _check_cuda(host, python)
    yield _check_program(host, _GDB)
    yield _check_program(local_host, _CLANGD)


def _check_build_programs(host: Host, build_system: BuildSystem) -> Iterator[ToolStatus]:
    """Check the programs of every build system. Only those of `build_system` are required."""
    programs = [each for name in BUILD_SYSTEMS for each in load_build_system(name).programs]
    by_name = {program.names[0]: program for program in (*programs, *build_system.programs)}
    for program in by_name.values():
        yield _check_program(host, program, required=program in build_system.programs)


def _check_program(host: Host, program: ExternalProgram, required: bool = False) -> ToolStatus:
    name = program.names[0]
    path = None
    if program.is_bundled:
        with suppress(CindexError):
            path = find_program(host, name)
    else:
        path = next(filter(None, map(host.which, program.names)), None)
    if program.check_version:
        return _check_runs(host, name, program.purpose, path, program.install_hint, required)
    return ToolStatus(name, program.purpose, path, fix=program.install_hint, required=required)


def _check_runs(
    host: Host, name: str, purpose: str, path: str | None, fix: str, required: bool = False
) -> ToolStatus:
    """Run the program with `--version`. If it prints no version, it counts as missing."""
    version = ".".join(map(str, probe_version(host, path))) if path else ""
    if path and not version:
        fix = f"{path} does not run; {fix}"
    return ToolStatus(name, purpose, path if version else None, version, fix, required)


def _check_libclang(settings: Settings, check_standard_library: bool) -> Iterator[ToolStatus]:
    """Load libclang in a worker, and ask for its version and its include search path."""
    try:
        libclang = find_libclang(settings.libclang)
        with closing(WorkerPool(libclang, jobs=1, timeout=60)) as pool:
            defaults = preprocessor_environment(pool, ["-x", "c++"])
    except CindexError as error:
        yield ToolStatus("libclang", "parsing", None, fix=" ".join(error.args), required=True)
        return
    macros = (f"__clang_{part}__" for part in ("major", "minor", "patchlevel"))
    version = ".".join(filter(None, (defaults.macros.get(macro, "").strip() for macro in macros)))
    path = str(libclang.library) if version else None
    yield ToolStatus("libclang", "parsing", path, version, _REINSTALL, required=True)
    if version and check_standard_library:
        search_path = defaults.angled_directories
        with_vector = (each for each in search_path if Path(each, "vector").is_file())
        directory = next((str(Path(each).resolve()) for each in with_vector), None)
        yield ToolStatus("C++ library", "parsing C++", directory, fix="apt install g++")


def _check_cuda(host: Host, python: str | None) -> Iterator[ToolStatus]:
    toolkit = find_toolkit(host, python)
    if not toolkit:
        yield ToolStatus("CUDA", "CUDA code", None, fix=_INSTALL_CUDA)
        return
    yield ToolStatus("CUDA", "CUDA code", toolkit.root, ".".join(map(str, toolkit.version)))
    fix = "install a g++ of a release that this nvcc supports"
    compiler = choose_host_compiler(host, toolkit)
    yield _check_runs(host, "CUDA host compiler", "configuring CUDA projects", compiler, fix)
