"""Adds the launches that ask for an operator, and run a Python script until it is in a kernel."""

from cindex.context import Context
from cindex.debugging.cuda import find_cuda_gdb
from cindex.debugging.gdb import kernel_script_path
from cindex.editors.vscode.entries import VsCodeEntries
from cindex.editors.vscode.python import SCRIPT_ARGUMENT, SCRIPT_ENVIRONMENT
from cindex.toolchain.cuda import find_toolkit

_PROMPT = "The operator to stop in: a Python name, an operator, a kernel, or FILE:LINE:COLUMN"


def add_operator_launches(
    context: Context, entries: VsCodeEntries, python: str, has_cuda: bool
) -> None:
    """A task asks for the operator and writes its breakpoints to a script, which gdb then reads."""
    operator = entries.add_prompt("cindexOperator", _PROMPT)

    def add_launch(where: str, gdb: str, *flags: str) -> None:
        task = entries.add_task(
            f"breakpoints in {where}",
            ["debug", "breakpoints", *flags, "--", operator],
            presentation={"reveal": "silent"},
        )
        entries.add_gdb_launch(
            f"Python file, stopping in {where}",
            gdb,
            python,
            script=kernel_script_path(context),
            args=[SCRIPT_ARGUMENT],
            **SCRIPT_ENVIRONMENT,
            preLaunchTask=task,
        )

    add_launch("an operator's kernels", context.host.which("gdb") or "/usr/bin/gdb")
    if has_cuda:
        toolkit = find_toolkit(context.host, context.settings.python)
        if cuda_gdb := find_cuda_gdb(context, toolkit):
            add_launch("an operator's device code", cuda_gdb, "--device")
