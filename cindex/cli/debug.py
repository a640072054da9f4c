"""The command `cindex debug`, which runs a program under a debugger in the terminal."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cindex.api import NothingFound, OperatorStep, Snapshot, open_snapshot
from cindex.base.errors import CindexError
from cindex.buildsystems.selection import read_build
from cindex.cli.options import add_setting_flags, open_command_context
from cindex.context import Context
from cindex.debugging import cmake_targets, cuda, gdb, python
from cindex.debugging.cmake_options import debug_build_options
from cindex.debugging.kernels import Kernel, unqualified_name

_SUBCOMMANDS = {
    "python": ("SCRIPT", "run a Python script under gdb, and stop in the C++ that it calls"),
    "cuda": ("FILE.cu", "build a file with -g -G and its own flags, and start cuda-gdb"),
    "target": ("NAME", "build a CMake executable for debugging, and start gdb or cuda-gdb"),
    "tf": ("SCRIPT", "run an unmodified TensorFlow script under tfdbg"),
}
_OPERATOR_HELP = "an operator, as for `cindex op`, to stop in its kernels"
_DEVICE_HELP = (
    "use cuda-gdb, and after the first stop also stop in the device code that is launched"
)


def add_arguments(parser: ArgumentParser) -> None:
    subcommands = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    for name, (metavar, summary) in _SUBCOMMANDS.items():
        command = subcommands.add_parser(name, help=summary, description=summary)
        command.add_argument("debuggee", metavar=metavar)
        # nargs="*" misses values after an option before Python 3.12, so use "+", made optional.
        forwarded = command.add_argument(
            "forwarded", nargs="+", default=[], metavar="ARGUMENT", help="for the program, after --"
        )
        forwarded.required = False
        if name != "tf":
            _add_list(command, "--break", "breakpoints", "NAME", "a function or FILE:LINE[:COLUMN]")
            _add_list(command, "--break-op", "operators", "NAME", _OPERATOR_HELP)
            _add_list(command, "--ex", "commands", "COMMAND", "a gdb command for the first stop")
            command.add_argument("--batch", action="store_true", help="quit after the commands")
        if name == "python":
            command.add_argument("--device", action="store_true", help=_DEVICE_HELP)
        if name in ("cuda", "target"):
            command.add_argument("--build-only", action="store_true", help="start no debugger")
        if name == "cuda":
            _add_list(command, "--with", "extra", "ARGUMENT", "a source, library or flag for nvcc")
        add_setting_flags(command, "python", "path_map")
    summary = "write a gdb script that sets breakpoints on operators' kernels, and print its path"
    command = subcommands.add_parser("breakpoints", help=summary, description=summary)
    command.add_argument("operators", nargs="+", metavar="NAME", help=_OPERATOR_HELP)
    command.add_argument("--device", action="store_true", help=_DEVICE_HELP)
    add_setting_flags(command, "python", "path_map")


def _add_list(parser: ArgumentParser, flag: str, dest: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=help)


def run(arguments: Namespace) -> int:
    with open_command_context(arguments) as context:
        if arguments.kind == "tf":
            script = _existing_file(arguments.debuggee)
            return python.debug_tensorflow(context, script, arguments.forwarded)
        kernels = _find_kernels(context, arguments.operators)
        if arguments.kind == "breakpoints":
            require_debugger = cuda.require_cuda_gdb if arguments.device else gdb.require_gdb
            print(
                gdb.write_kernel_script(
                    context, require_debugger(context), kernels, arguments.device
                )
            )
            return 0
        options = gdb.GdbOptions(
            arguments.forwarded, arguments.breakpoints, arguments.commands, arguments.batch, kernels
        )
        if arguments.kind == "python":
            if arguments.device and not (kernels or options.breakpoints):
                raise CindexError(
                    "--device takes effect at the first stop, and there is no breakpoint.",
                    "Add --break-op NAME or --break NAME.",
                )
            options.stops_in_device_code = arguments.device
            return python.debug_python(context, _existing_file(arguments.debuggee), options)
        build_program = _build_cuda_file if arguments.kind == "cuda" else _build_cmake_target
        program, debugger = build_program(context, arguments)
        if not debugger:  # --build-only
            print(program)
            return 0
        if not (kernels or options.breakpoints):
            options.breakpoints = ["main"]
        return gdb.run_gdb(context, debugger, [str(program)], options)


def _find_kernels(context: Context, operators: Sequence[str]) -> list[Kernel]:
    if not operators:
        return []  # Debugging needs no index otherwise.
    with open_snapshot(context.workspace) as index:
        try:
            steps = [step for name in operators for step in _kernel_steps(context, index, name)]
        finally:  # An old index may also be why an operator is not found.
            if warning := index.staleness_warning():
                context.report.say(warning)
        return list(dict.fromkeys(_as_kernel(index, step) for step in steps))


def _kernel_steps(context: Context, index: Snapshot, operator: str) -> list[OperatorStep]:
    next_step = "Name an operator for which `cindex op` lists a kernel, or use --break FUNCTION."
    if not operator.strip():
        raise CindexError("The operator's name is empty.", next_step)
    try:
        chain = index.operator(operator)
    except NothingFound as reason:
        raise CindexError(str(reason), next_step) from None
    if not (steps := [step for step in chain.steps if step.role == "kernel"]):
        cause = " ".join([f"The index has no kernel of {operator}.", *chain.notes])
        raise CindexError(cause, next_step)
    for step in steps:
        place = f"{context.workspace.relative(step.file)}:{step.line}"
        context.report.say(f"Breaking at {step.describe()} ({place})")
    for note in chain.notes:
        context.report.say(note)
    return steps


def _as_kernel(index: Snapshot, step: OperatorStep) -> Kernel:
    if step.kind == "lambda":
        return Kernel("", step.kind, step.file, step.line)
    namesakes: set[str] = set()
    with suppress(NothingFound):
        namesakes = {
            each.name for each in index.declarations(unqualified_name(step.name, step.kind))
        }
    return Kernel(step.name, step.kind, step.file, step.line, frozenset(namesakes - {step.name}))


def _build_cuda_file(context: Context, arguments: Namespace) -> tuple[Path, str | None]:
    source = _existing_file(arguments.debuggee)
    debugger = None if arguments.build_only else cuda.require_cuda_gdb(context)
    extra = [os.path.abspath(item) if os.path.isfile(item) else item for item in arguments.extra]
    with context.workspace.writer_lock(context.report.say):
        commands = read_build(context)
    return cuda.build_cuda_file(context, commands, source, extra), debugger


def _build_cmake_target(context: Context, arguments: Namespace) -> tuple[Path, str | None]:
    with context.workspace.writer_lock(context.report.say):
        options = debug_build_options(context)
    target = cmake_targets.build_executable(context, options, arguments.debuggee)
    require_debugger = cuda.require_cuda_gdb if target.has_cuda else gdb.require_gdb
    debugger = None if arguments.build_only else require_debugger(context)
    return cmake_targets.executable_link(context, target.name), debugger


def _existing_file(path: str) -> Path:
    if not os.path.isfile(path):
        raise CindexError(f"There is no file {path}.", "Give its path from the current directory.")
    return Path(os.path.abspath(path))
