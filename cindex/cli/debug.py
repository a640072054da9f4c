"""`cindex debug`."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from cindex.cli.options import add_settings, context_of
from cindex.context import Context
from cindex.debugging import cuda, gdb, python, targets
from cindex.debugging.cmake_setup import debug_setup
from cindex.debugging.session import DebugRequest, existing_file
from cindex.services import build

_KINDS = {
    "python": ("SCRIPT", "run a script under gdb, and stop in the C++ behind it"),
    "cuda": ("FILE.cu", "build a file with -g -G and its own flags, and start cuda-gdb"),
    "target": ("NAME", "build a CMake executable for debugging, and start gdb or cuda-gdb"),
    "tf": ("SCRIPT", "run an unmodified TensorFlow script under tfdbg"),
}


def add_arguments(parser: ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    for name, (subject, summary) in _KINDS.items():
        kind = kinds.add_parser(name, help=summary, description=summary)
        kind.add_argument("subject", metavar=subject)
        # With nargs="*", argparse before 3.12 takes none that follow an option.
        passed = kind.add_argument(
            "passed", nargs="+", default=[], metavar="ARGUMENT", help="for the program, after --"
        )
        passed.required = False
        if name != "tf":
            _add_gdb_options(kind)
        if name in ("cuda", "target"):
            kind.add_argument("--build-only", action="store_true", help="start no debugger")
        if name == "cuda":
            _add_list(kind, "--with", "extra", "WORD", "another source, library or flag for nvcc")
        add_settings(kind, "python", "path_map")


def run(arguments: Namespace) -> int:
    with context_of(arguments) as context:
        if arguments.kind == "tf":
            script = existing_file(arguments.subject)
            return python.debug_tensorflow(context, script, arguments.passed)
        request = DebugRequest(
            arguments.passed, arguments.points, arguments.commands, arguments.batch
        )
        if arguments.kind == "python":
            return python.debug_python(context, existing_file(arguments.subject), request)
        build = _build_cuda if arguments.kind == "cuda" else _build_target
        debugger, program = build(context, arguments)
        if not debugger:
            print(program)
            return 0
        request = replace(request, breakpoints=request.breakpoints or ["main"])
        return gdb.debug(context, debugger, [program], request)


def _build_cuda(context: Context, arguments: Namespace) -> tuple[str | None, str]:
    """The debugger to start, if any, and the program."""
    source = existing_file(arguments.subject)
    debugger = None if arguments.build_only else cuda.require_cuda_gdb(context)
    extra = [os.path.abspath(word) if os.path.isfile(word) else word for word in arguments.extra]
    with context.workspace.writing(context.report.say):
        described = build.read_build(context)
    return debugger, str(cuda.build_cuda(context, described, source, extra))


def _build_target(context: Context, arguments: Namespace) -> tuple[str | None, str]:
    with context.workspace.writing(context.report.say):
        setup = debug_setup(context)
    target = targets.build_target(context, setup, arguments.subject)
    find = cuda.require_cuda_gdb if target.has_cuda else gdb.find_gdb
    program = str(targets.program_of(context, target.name))
    return None if arguments.build_only else find(context), program


def _add_gdb_options(parser: ArgumentParser) -> None:
    _add_list(parser, "--break", "points", "NAME", "a function, FILE:LINE or FILE:LINE:COLUMN")
    _add_list(parser, "--ex", "commands", "COMMAND", "a gdb command to run at the first stop")
    parser.add_argument("--batch", action="store_true", help="quit after those commands")


def _add_list(parser: ArgumentParser, flag: str, name: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, dest=name, action="append", default=[], metavar=metavar, help=help)
