"""Runs a Python script under gdb, to stop in the C++ that it calls, or under TensorFlow's tfdbg."""

import ast
import sys
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.interpreters import Interpreter, find_interpreter, locate_modules
from cindex.context import Context
from cindex.debugging.cuda import require_cuda_gdb
from cindex.debugging.gdb import GdbOptions, require_gdb, run_gdb
from cindex.debugging.scripts import script_path
from cindex.debugging.session import debug_directory, run_in_terminal


def debug_python(context: Context, script: Path, options: GdbOptions) -> int:
    gdb = require_cuda_gdb(context) if options.stops_in_device_code else require_gdb(context)
    python = _choose_interpreter(context, script, _third_party_imports(script))
    return run_gdb(context, gdb, [python.executable, str(script)], options)


def debug_tensorflow(context: Context, script: Path, arguments: list[str]) -> int:
    modules = sorted({"tensorflow", *_third_party_imports(script)})
    python = _choose_interpreter(context, script, modules)
    if "tensorflow" not in python.module_files:
        raise CindexError(
            f"{python.executable} does not have TensorFlow.",
            "Name a Python that has it with --python PATH.",
        )
    with context.workspace.writer_lock(context.report.say):
        # A sync to an SSH host would delete tfdbg's dumps there if this directory were absent here.
        debug_directory(context).mkdir(exist_ok=True)
    runner = script_path("under_tfdbg").read_text()  # A remote host has no copy of cindex.
    command = [python.executable, "-c", runner, str(tfdbg_dump_directory(context)), str(script)]
    return run_in_terminal(context, [*command, *arguments])


def tfdbg_dump_directory(context: Context) -> Path:
    return debug_directory(context) / "tfdbg.dumps"


def _choose_interpreter(context: Context, script: Path, modules: list[str]) -> Interpreter:
    """Find a Python that has `modules`, and warn if sources beside the script shadow any."""
    python = find_interpreter(context, modules)
    context.report.say(f"Using {python.executable}")
    host = context.host
    directory = str(script.resolve().parent)
    from_script = locate_modules(host, python.executable, modules, directory)
    for name, installed in python.module_files.items():
        imported = from_script.module_files.get(name, installed)
        if host.real_path(imported) != host.real_path(installed):
            context.report.warn(
                f"{imported.removesuffix('/__init__.py')} shadows the installed {name} in "
                f"{installed.removesuffix('/__init__.py')}. Python looks beside the script first, "
                "and a source tree has no compiled libraries unless it was built in place. "
                "Move the script, or set PYTHONSAFEPATH=1 (Python 3.11 or later)."
            )
    return python


def _third_party_imports(script: Path) -> list[str]:
    """The top-level packages that the script imports, except those of the standard library."""
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError):
        return []  # The Python that runs the script may be newer. If not, it reports the error.
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    packages = {name.partition(".")[0] for name in names}
    return sorted(packages - sys.stdlib_module_names - {"__main__"})
