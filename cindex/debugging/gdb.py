"""Starts gdb or cuda-gdb on a program, with its breakpoints set and its source paths mapped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.catalogue import known_wheels
from cindex.context import Context
from cindex.debugging.breakpoints import Breakpoint, breakpoints_for
from cindex.debugging.scripts import script_path
from cindex.debugging.session import run_in_terminal

_SETTINGS = ("set breakpoint pending on", "set print thread-events off", "set print pretty on")
_PTRACE_ERROR = re.compile(r"ptrace: .*|Could not trace the inferior process")


@dataclass
class GdbOptions:
    program_arguments: Sequence[str]
    breakpoints: Sequence[str]
    commands_at_first_stop: Sequence[str]
    is_batch: bool


def require_gdb(context: Context) -> str:
    if gdb := context.host.which("gdb"):
        return gdb
    raise CindexError(
        f"There is no gdb {context.host.location_phrase}.", "Install it: apt install gdb"
    )


def run_gdb(context: Context, gdb: str, program: list[str], options: GdbOptions) -> int:
    """Debug `program`, an executable with any leading arguments. Return gdb's exit status."""
    host = context.host
    trial_output = _run_trial_session(context, gdb)
    breakpoints = [each for text in options.breakpoints for each in breakpoints_for(context, text)]
    commands = list(_SETTINGS)
    if not host.applies_path_map:  # Only a local gdb: a remote one sees the compiler's own paths.
        for old, new in context.settings.path_map.items():
            commands.append(f"set substitute-path {_quote(old)} {_quote(new)}")
    if "python works" in trial_output:
        commands.append(_install_hooks_command(context, breakpoints))
    else:
        commands += [f"break {each.location}" for each in breakpoints]
    commands += ["run", *options.commands_at_first_stop]
    flags = ["-batch" if options.is_batch else "-quiet"]
    flags += [flag for command in commands for flag in ("-ex", command)]
    # CPython ships commands such as `py-bt` in `PROGRAM-gdb.py`, which gdb loads only if allowed.
    if host.exists(extension := f"{host.real_path(program[0])}-gdb.py"):
        flags += ["-iex", f"add-auto-load-safe-path {extension}"]
    return run_in_terminal(context, [gdb, *flags, "--args", *program, *options.program_arguments])


def _run_trial_session(context: Context, gdb: str) -> str:
    """Debug `true`. Raise if ptrace is denied. The output says "python works" if gdb has Python."""
    commands = ("-ex", "python print('python', 'works')", "-ex", "run")
    trial = context.host.run([gdb, "-batch", "-nx", *commands, "--args", "true"], timeout=60)
    if _PTRACE_ERROR.search(trial.output):
        raise CindexError(
            f"ptrace is not allowed {context.host.location_phrase}, so gdb cannot work.",
            "Start a container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`. "
            "Outside a container, `sysctl kernel.yama.ptrace_scope` must be 0 or 1.",
        )
    return trial.output


def _install_hooks_command(context: Context, breakpoints: list[Breakpoint]) -> str:
    """A gdb command that runs scripts/gdb_hooks.py, inlined because a remote host has no cindex."""
    root = context.workspace.root
    advice = {wheel.module: wheel.debug_build for wheel in known_wheels(root) if wheel.debug_build}
    definitions = {each.location: list(each.definitions) for each in breakpoints}
    call = f"GdbHooks({context.host.to_remote(str(root))!a}, {definitions!a}, {advice!a})"
    script = f"{script_path('gdb_hooks').read_text()}\n{call}"
    return f"python exec({script!a}, {{}})"


def _quote(path: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", path) + '"'
