"""Tasks and launches for CUDA files and for CMake executables."""

from collections.abc import Sequence

from cindex.buildsystems.cmake.build_directory import BuildDirectory
from cindex.context import Context
from cindex.debugging.cuda import locate_cuda_gdb
from cindex.debugging.session import output_directory
from cindex.debugging.targets import executables, pick, program_of
from cindex.editors.vscode.entries import (
    DIRECTORY,
    Entries,
    cindex_task,
    gdb_attach,
    gdb_launch,
    named,
    on_host,
)
from cindex.toolchain.cuda import find_toolkit

_MOST_TARGETS = 10
# `$nvcc` alone would put the directory in front of CMake's paths, which are absolute already.
_NVCC_UNDER_CMAKE = {"base": "$nvcc", "fileLocation": "absolute"}


def add_cuda(context: Context, entries: Entries, python: str | None) -> None:
    if not (debugger := _cuda_gdb(context)):
        return
    words = ["debug", "cuda", "--build-only", "${file}"]
    task = cindex_task("nvcc -g -G, with this file's flags", words, ["$nvcc", "$gcc"])
    task["group"] = "build"
    entries.tasks.append(task)
    program = on_host(context, output_directory(context)) + "/${fileBasenameNoExtension}"
    built = {"preLaunchTask": task["label"]}
    entries.launches.append(gdb_launch(context, "CUDA file", debugger, program, **built))
    if context.host.is_remote:  # The type cuda-gdb has no transport and no source map.
        entries.launches.append(gdb_attach(context, "attach cuda-gdb", debugger, python or program))
        return
    nsight = {"type": "cuda-gdb", "debuggerPath": debugger}
    launch = {"request": "launch", "program": program, "cwd": DIRECTORY, **built}
    attach = {"request": "attach", "processId": "${command:cuda.pickProcess}"}
    entries.launches += [
        {"name": named("CUDA file, with Nsight"), **nsight, **launch},
        {"name": named("attach cuda-gdb, with Nsight"), **nsight, **attach},
    ]


def add_targets(context: Context, entries: Entries, names: Sequence[str]) -> None:
    directory = BuildDirectory.of(context)
    is_cmake = (context.workspace.root / "CMakeLists.txt").is_file()
    if is_cmake and not directory.cache_file.is_file():
        context.report.warn("for launches of CMake executables, run this after `cindex build`")
        return
    known = executables(directory.path) if is_cmake else []
    if not names and len(known) > _MOST_TARGETS:
        context.report.say(f"Of {len(known):,} executables, --target NAME chooses other ones")
    for target in [pick(known, name) for name in names] or known[:_MOST_TARGETS]:
        debugger = (target.has_cuda and _cuda_gdb(context)) or context.host.which("gdb") or "gdb"
        words = ["debug", "target", "--build-only", target.name]
        matchers = [_NVCC_UNDER_CMAKE, "$gcc"] if target.has_cuda else ["$gcc"]
        task = cindex_task(f"build {target.name}", words, matchers) | {"group": "build"}
        program = on_host(context, program_of(context, target.name))
        entries.tasks.append(task)
        entries.launches.append(
            gdb_launch(
                context, f"run {target.name}", debugger, program, preLaunchTask=task["label"]
            )
        )


def _cuda_gdb(context: Context) -> str | None:
    """Where it is, or will be once installed. None without a toolkit."""
    place, toolkit = context.host.description, find_toolkit(context.host, context.settings.python)
    if not toolkit:
        context.report.warn(f"there is no CUDA toolkit {place}, so there are no CUDA launches")
        return None
    if found := locate_cuda_gdb(context, toolkit):
        return found
    context.report.warn(f"there is no cuda-gdb {place}: install it, and run this again")
    return f"{toolkit.root}/bin/cuda-gdb"
