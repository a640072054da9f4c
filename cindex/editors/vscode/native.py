"""Adds the tasks that build CUDA files and CMake executables, and the launches that debug them."""

from collections.abc import Sequence

from cindex.buildsystems.cmake.build_directory import BuildDirectory
from cindex.buildsystems.detection import cmake_context
from cindex.buildsystems.last_choice import last_build_system
from cindex.context import Context
from cindex.debugging.cmake_targets import executable_link, find_executable, list_executables
from cindex.debugging.cuda import find_cuda_gdb
from cindex.debugging.session import debug_directory
from cindex.editors.vscode.entries import WORKSPACE_FOLDER, VsCodeEntries
from cindex.toolchain.cuda import find_toolkit

_MAX_DEFAULT_TARGETS = 10
# The stock `$nvcc` matcher expects relative paths, but CMake gives nvcc absolute ones.
_NVCC_MATCHER_FOR_CMAKE = {"base": "$nvcc", "fileLocation": "absolute"}


def add_cuda_launches(context: Context, entries: VsCodeEntries, python: str | None) -> None:
    """Add the entries that build and debug whichever CUDA file is open in the editor."""
    if not (cuda_gdb := _cuda_gdb_path(context)):
        return
    task = entries.add_task(
        "nvcc -g -G, with this file's flags",
        ["debug", "cuda", "--build-only", "${file}"],
        problemMatcher=["$nvcc", "$gcc"],
        group="build",
    )
    program = entries.debugger_path(debug_directory(context)) + "/${fileBasenameNoExtension}"
    entries.add_gdb_launch("CUDA file", cuda_gdb, program, preLaunchTask=task)
    if entries.remote:  # Nsight's launch type has no pipeTransport and no sourceFileMap.
        entries.add_gdb_attach("attach cuda-gdb", cuda_gdb, python or program)
        return
    nsight = {"type": "cuda-gdb", "debuggerPath": cuda_gdb}
    launch = {"request": "launch", "program": program, "cwd": WORKSPACE_FOLDER}
    attach = {"request": "attach", "processId": "${command:cuda.pickProcess}"}
    entries.add_launch("CUDA file, with Nsight", **nsight, **launch, preLaunchTask=task)
    entries.add_launch("attach cuda-gdb, with Nsight", **nsight, **attach)


def add_cmake_launches(context: Context, entries: VsCodeEntries, names: Sequence[str]) -> None:
    """Add entries for the named executables, or else for those defined nearest the source root."""
    directory = BuildDirectory.of(context)
    is_cmake = cmake_context(context) and last_build_system(context.workspace) != "meson"
    if is_cmake and not directory.cache_file.is_file():
        context.report.warn("for launches of CMake executables, run this after `cindex build`")
        return
    executables = list_executables(directory.path) if is_cmake else []
    if names:
        executables = [find_executable(executables, name) for name in names]
    elif len(executables) > _MAX_DEFAULT_TARGETS:
        context.report.say(
            f"Only {_MAX_DEFAULT_TARGETS} of {len(executables):,} executables get a launch; "
            "choose others with --target NAME"
        )
        del executables[_MAX_DEFAULT_TARGETS:]
    for target in executables:
        cuda_gdb = _cuda_gdb_path(context) if target.has_cuda else None
        gdb = cuda_gdb or context.host.which("gdb") or "gdb"
        task = entries.add_task(
            f"build {target.name}",
            ["debug", "target", "--build-only", target.name],
            problemMatcher=[_NVCC_MATCHER_FOR_CMAKE, "$gcc"] if target.has_cuda else ["$gcc"],
            group="build",
        )
        program = entries.debugger_path(executable_link(context, target.name))
        entries.add_gdb_launch(f"run {target.name}", gdb, program, preLaunchTask=task)


def _cuda_gdb_path(context: Context) -> str | None:
    """Where cuda-gdb is, or will be once it is installed. None if there is no CUDA toolkit."""
    on_host = context.host.location_phrase
    if not (toolkit := find_toolkit(context.host, context.settings.python)):
        context.report.warn(f"there is no CUDA toolkit {on_host}, so there are no CUDA launches")
        return None
    if cuda_gdb := find_cuda_gdb(context, toolkit):
        return cuda_gdb
    context.report.warn(f"there is no cuda-gdb {on_host}: install it, and run this command again")
    return f"{toolkit.root}/bin/cuda-gdb"
