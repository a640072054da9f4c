"""Starting gdb or cuda-gdb on a program, with its breakpoints set and its sources mapped."""

import re

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.catalogue import known_wheels
from cindex.context import Context
from cindex.debugging.breakpoints import Breakpoint, breakpoints_for
from cindex.debugging.scripts import script_path
from cindex.debugging.session import DebugRequest, attend

_SETUP = ("set breakpoint pending on", "set print thread-events off", "set print pretty on")
_REFUSAL = re.compile(r"ptrace: .*|Could not trace the inferior process")
_FOR_ANY_LIBRARY = (
    "Build it with `-g -O0`: CMAKE_BUILD_TYPE=Debug for CMake, `-c dbg` for Bazel, "
    "`python setup.py build_ext --debug --inplace --force` for setuptools."
)


def find_gdb(context: Context) -> str:
    if found := context.host.which("gdb"):
        return found
    raise CindexError(f"There is no gdb {context.host.description}.", "Install it: apt install gdb")


def debug(context: Context, gdb: str, program: list[str], request: DebugRequest) -> int:
    has_python = _try_out(context, gdb)
    points = [each for text in request.breakpoints for each in breakpoints_for(context, text)]
    commands = [*_SETUP, *_source_map(context)]
    if has_python:
        commands.append(_guide(context, points))
    else:
        commands += [f"break {point.location}" for point in points]
    commands += ["run", *request.commands]
    options = [word for command in commands for word in ("-ex", command)]
    # CPython ships `py-bt` and its like beside the interpreter, where gdb doesn't trust them.
    if context.host.exists(extras := f"{context.host.real_path(program[0])}-gdb.py"):
        options += ["-iex", f"add-auto-load-safe-path {extras}"]
    mode = "-batch" if request.is_batch else "-quiet"
    return attend(context, [gdb, mode, *options, "--args", *program, *request.arguments])


def _try_out(context: Context, gdb: str) -> bool:
    """Raise unless it can control a program, and tell whether it has Python."""
    commands = ("-ex", "python print('python', 'works')", "-ex", "run")
    trial = context.host.run([gdb, "-batch", "-nx", *commands, "--args", "true"], timeout=60)
    if _REFUSAL.search(trial.output):
        raise CindexError(
            f"ptrace is not allowed {context.host.description}, so no debugger can control a program.",
            "Start a container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`. "
            "Outside one, `sysctl kernel.yama.ptrace_scope` must be 0 or 1.",
        )
    return "python works" in trial.output


def _source_map(context: Context) -> list[str]:
    """On the far side, gdb sees the sources where the compiler did."""
    pairs = {} if context.host.is_remote else context.settings.path_map
    return [f"set substitute-path {_quoted(old)} {_quoted(new)}" for old, new in pairs.items()]


def _guide(context: Context, points: list[Breakpoint]) -> str:
    """The script goes as text, as the far side has no cindex."""
    root = context.workspace.root
    advice = {each.module: each.debug_build for each in known_wheels(root) if each.debug_build}
    places = {point.location: list(point.places) for point in points}
    facts = (context.host.to_remote(str(root)), places, {**advice, "": _FOR_ANY_LIBRARY})
    program = f"{script_path('gdb_guide').read_text()}\nGuide{facts!a}"
    return f"python exec({program!a}, {{}})"


def _quoted(path: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", path) + '"'
