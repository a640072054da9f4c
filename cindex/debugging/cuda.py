"""Finds cuda-gdb, and builds one CUDA file into a program with device debug information."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.compdb.paths.resolver import PathResolver
from cindex.compdb.translate import create_path_map
from cindex.context import Context
from cindex.debugging.nvcc_flags import closest_invocation, debug_flags, default_flags
from cindex.debugging.session import debug_directory
from cindex.model.commands import BuildCommands
from cindex.toolchain.compilers import parse_driver_name
from cindex.toolchain.cuda import CudaToolkit, find_toolkit, probe_toolkit


def find_cuda_gdb(context: Context, toolkit: CudaToolkit | None) -> str | None:
    directories = (dirname(toolkit.nvcc), f"{toolkit.root}/bin") if toolkit else ()
    in_toolkit = (f"{directory}/cuda-gdb" for directory in directories)
    return next(filter(context.host.exists, in_toolkit), None) or context.host.which("cuda-gdb")


def require_cuda_gdb(context: Context) -> str:
    """Needs no toolkit, because a framework's wheel brings its own CUDA libraries."""
    if cuda_gdb := find_cuda_gdb(context, find_toolkit(context.host, context.settings.python)):
        return cuda_gdb
    raise CindexError(
        f"There is no cuda-gdb {context.host.location_phrase}, either beside nvcc or on PATH.",
        "Install NVIDIA's cuda-gdb package, or run `conda install -c conda-forge cuda-gdb`.",
    )


def build_cuda_file(
    context: Context, build: BuildCommands, source: Path, extra_arguments: Sequence[str]
) -> Path:
    """Return the program's path. `extra_arguments` are further sources, libraries or flags."""
    host = context.host
    toolkit = _require_toolkit(context)
    paths = PathResolver(context.workspace, create_path_map(context, build))
    flags: list[str] = []
    if invocation := closest_invocation(build, paths, source):
        is_nvcc = parse_driver_name(invocation.driver).family == "nvcc"
        if is_nvcc and invocation.driver in build.trusted_drivers:
            toolkit = probe_toolkit(host, invocation.driver) or toolkit
        flags = debug_flags(context, invocation, paths, is_nvcc)
    flags += default_flags(context, toolkit, [*flags, *extra_arguments])
    program = debug_directory(context) / source.stem
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    arguments = [*flags, str(source.resolve()), *extra_arguments, "-o", str(program)]
    command = [toolkit.nvcc, "-g", "-G", *(_relative_to_root(context, arg) for arg in arguments)]
    context.report.say(shlex.join(command))
    result = host.run(command, cwd=str(context.workspace.root))
    if output := "\n".join(map(host.to_local, result.output.splitlines())):
        context.report.say(output)
    if "undefined reference" in output.lower():
        raise CindexError(
            f"{source.name} compiles, but is not a whole program.",
            "Add the sources and libraries that it needs, as in --with main.cu --with=-lcublas, "
            "or debug a CMake target with `cindex debug target NAME`.",
        )
    if not result.ok:
        raise CindexError(f"nvcc could not build {source.name}.", "Correct the errors above.")
    return program


def _require_toolkit(context: Context) -> CudaToolkit:
    if toolkit := find_toolkit(context.host, context.settings.python):
        return toolkit
    raise CindexError(
        f"There is no CUDA toolkit {context.host.location_phrase}.",
        "Install the toolkit, or set CUDA_HOME to its directory.",
    )


def _relative_to_root(context: Context, argument: str) -> str:
    """Hide the checkout's own path from nvcc, which garbles quotes and dollar signs in paths."""
    if not is_within(argument, context.workspace.root):
        return argument
    path = os.path.relpath(argument, context.workspace.root)
    return f"./{path}" if path.startswith(("-", "@")) else path
