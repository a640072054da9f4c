"""Starts gdb or cuda-gdb on a program, with its breakpoints set and its source paths mapped."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.buildsystems.wheels.catalogue import known_wheels
from cindex.context import Context
from cindex.debugging.breakpoints import Breakpoint, breakpoints_for
from cindex.debugging.kernels import Kernel, kernel_breakpoint_commands
from cindex.debugging.scripts import gdb_python_command
from cindex.debugging.session import run_in_terminal
from cindex.hosts.upload import UPLOAD_DIRECTORY

_SETTINGS = ("set breakpoint pending on", "set print thread-events off", "set print pretty on")
# The index cannot tell which device code a kernel will launch, as that is chosen at run time, often
# inside a library. So cuda-gdb stops at every launch, but only once the program is in the kernel.
_BREAK_ON_LAUNCH = "set cuda break_on_launch application"
_DEVICE_ADVICE = (
    "After the first stop, `continue` stops at the start of each launch of device code. "
    "`set cuda break_on_launch none` turns that off."
)
_PTRACE_ERROR = re.compile(r"ptrace: .*|Could not trace the inferior process")


@dataclass
class GdbOptions:
    program_arguments: Sequence[str]
    breakpoints: Sequence[str]
    commands_at_first_stop: Sequence[str]
    is_batch: bool
    kernels: Sequence[Kernel] = ()
    stops_in_device_code: bool = False


def require_gdb(context: Context) -> str:
    if gdb := context.host.which("gdb"):
        return gdb
    raise CindexError(
        f"There is no gdb {context.host.location_phrase}.", "Install it: apt install gdb"
    )


def run_gdb(context: Context, gdb: str, program: list[str], options: GdbOptions) -> int:
    """Debug `program`, an executable with any leading arguments. Return gdb's exit status."""
    host = context.host
    has_python = _run_trial_session(context, gdb)
    breakpoints = [each for text in options.breakpoints for each in breakpoints_for(context, text)]
    commands = list(_SETTINGS)
    if not host.applies_path_map:  # Only a local gdb: a remote one sees the compiler's own paths.
        for old, new in context.settings.path_map.items():
            commands.append(f"set substitute-path {_quote(old)} {_quote(new)}")
    if has_python:
        commands.append(_install_hooks_command(context, breakpoints))
    else:
        commands += [f"break {each.location}" for each in breakpoints]
    commands += [*kernel_breakpoint_commands(context, options.kernels, has_python), "run"]
    if options.stops_in_device_code:
        context.report.say(_DEVICE_ADVICE)
        commands.append(_BREAK_ON_LAUNCH)
    commands += options.commands_at_first_stop
    flags = ["-batch" if options.is_batch else "-quiet"]
    flags += [flag for command in commands for flag in ("-ex", command)]
    # CPython ships commands such as `py-bt` in `PROGRAM-gdb.py`, which gdb loads only if allowed.
    if host.exists(extension := f"{host.real_path(program[0])}-gdb.py"):
        flags += ["-iex", f"add-auto-load-safe-path {extension}"]
    return run_in_terminal(context, [gdb, *flags, "--args", *program, *options.program_arguments])


def kernel_script_path(context: Context) -> Path:
    """Users' launch.json files hold this path, so it must stay. An SSH host gets a copy."""
    return context.workspace.state / UPLOAD_DIRECTORY / "kernels.gdb"


def write_kernel_script(
    context: Context, gdb: str, kernels: Sequence[Kernel], stops_in_device_code: bool
) -> Path:
    """Write the breakpoints as a script, for a gdb that an editor or the user starts."""
    commands = kernel_breakpoint_commands(context, kernels, _run_trial_session(context, gdb))
    if stops_in_device_code:
        context.report.say(_DEVICE_ADVICE)
        commands = [
            "init-if-undefined $bpnum = 0",
            "set $cindex_first_breakpoint = $bpnum + 1",
            *commands,
            "commands $cindex_first_breakpoint-$bpnum",
            _BREAK_ON_LAUNCH,
            "end",
        ]
    script = kernel_script_path(context)
    context.workspace.make_state_directory()
    if script.parent.is_symlink():
        raise CindexError(
            f"{script.parent} is a symbolic link, and cindex writes only inside the checkout.",
            "Remove the link.",
        )
    write_if_changed(script, os.fsencode("\n".join(["set breakpoint pending on", *commands, ""])))
    context.host.run(["true"])  # Running any program first copies new files to an SSH host.
    return script


def _run_trial_session(context: Context, gdb: str) -> bool:
    """Debug `true`, and return whether gdb has Python. Raise if ptrace is denied."""
    commands = ("-ex", "python print('python', 'works')", "-ex", "run")
    trial = context.host.run([gdb, "-batch", "-nx", *commands, "--args", "true"], timeout=60)
    if _PTRACE_ERROR.search(trial.output):
        raise CindexError(
            f"ptrace is not allowed {context.host.location_phrase}, so gdb cannot work.",
            "Start a container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`. "
            "Outside a container, `sysctl kernel.yama.ptrace_scope` must be 0 or 1.",
        )
    return "python works" in trial.output


def _install_hooks_command(context: Context, breakpoints: list[Breakpoint]) -> str:
    root = context.workspace.root
    advice = {wheel.module: wheel.debug_build for wheel in known_wheels(root) if wheel.debug_build}
    definitions = {each.location: list(each.definitions) for each in breakpoints}
    remote_root = context.host.to_remote(str(root))
    return gdb_python_command("gdb_hooks", "GdbHooks", remote_root, definitions, advice)


def _quote(path: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", path) + '"'
