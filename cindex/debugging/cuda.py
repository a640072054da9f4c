"""Finding cuda-gdb, and building one CUDA file with device debug information for it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.base.files import is_within
from cindex.compdb.paths.resolver import PathResolver
from cindex.compdb.translate import path_map_of
from cindex.context import Context
from cindex.debugging.nvcc_flags import closest_command, flags_of, missing_choices
from cindex.debugging.session import output_directory
from cindex.model.commands import BuildCommands
from cindex.toolchain.compilers import name_of
from cindex.toolchain.cuda import CudaToolkit, find_toolkit, toolkit_of


def require_toolkit(context: Context) -> CudaToolkit:
    if toolkit := find_toolkit(context.host, context.settings.python):
        return toolkit
    raise CindexError(
        f"There is no CUDA toolkit {context.host.description}.",
        "Install one, or set CUDA_HOME to one.",
    )


def locate_cuda_gdb(context: Context, toolkit: CudaToolkit) -> str | None:
    own = (f"{dirname(toolkit.nvcc)}/cuda-gdb", f"{toolkit.root}/bin/cuda-gdb")
    return next(filter(context.host.exists, own), None) or context.host.which("cuda-gdb")


def require_cuda_gdb(context: Context) -> str:
    if found := locate_cuda_gdb(context, require_toolkit(context)):
        return found
    raise CindexError(
        f"There is no cuda-gdb beside nvcc, or on PATH, {context.host.description}.",
        "Install it: NVIDIA's cuda-gdb package, or `conda install -c conda-forge cuda-gdb`.",
    )


def build_cuda(context: Context, build: BuildCommands, source: Path, extra: Sequence[str]) -> Path:
    """Give the program. `extra` are more words for nvcc: sources, libraries or flags."""
    host, toolkit = context.host, require_toolkit(context)
    paths = PathResolver(context.workspace, path_map_of(context, build))
    flags: list[str] = []
    if model := closest_command(build, paths, source):
        by_nvcc = name_of(model.driver).family == "nvcc"
        if by_nvcc and model.driver in build.trusted_drivers:
            toolkit = toolkit_of(host, model.driver) or toolkit
        flags = flags_of(context, model, paths, by_nvcc)
    flags += missing_choices(context, toolkit, [*flags, *extra])
    program = output_directory(context) / source.stem
    program.parent.mkdir(exist_ok=True)
    program.unlink(missing_ok=True)
    words = [*flags, str(source.resolve()), *extra, "-o", str(program)]
    # nvcc garbles quotes and dollars, so those in the checkout's own path are kept from it.
    command = [toolkit.nvcc, "-g", "-G", *(_from_root(context, word) for word in words)]
    context.report.say(shlex.join(command))
    finished = host.run(command, cwd=str(context.workspace.root))
    if said := "\n".join(map(host.to_local, finished.output.splitlines())):
        context.report.say(said)
    if "undefined reference" in said.lower():
        raise CindexError(
            f"{source.name} compiles, but is not a whole program.",
            "Add the sources and libraries that it needs, as in --with main.cu --with=-lcublas, "
            "or debug a CMake target with `cindex debug target NAME`.",
        )
    if not finished.ok:
        raise CindexError(f"nvcc could not build {source.name}.", "Correct the errors above.")
    return program


def _from_root(context: Context, word: str) -> str:
    if not is_within(word, context.workspace.root):
        return word
    path = os.path.relpath(word, context.workspace.root)
    return f"./{path}" if path.startswith(("-", "@")) else path
