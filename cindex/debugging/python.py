"""Python scripts: under gdb, to stop in the C++ behind them, or under TensorFlow's debugger."""

import ast
import os
import sys
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.buildsystems.wheels.interpreters import Interpreter, find_interpreter, locate_modules
from cindex.context import Context
from cindex.debugging import gdb
from cindex.debugging.scripts import script_path
from cindex.debugging.session import DebugRequest, attend, output_directory


def debug_python(context: Context, script: Path, request: DebugRequest) -> int:
    debugger = gdb.find_gdb(context)
    python = _interpreter_for(context, script, _imports_of(script)).executable
    return gdb.debug(context, debugger, [python, str(script)], request)


def debug_tensorflow(context: Context, script: Path, arguments: list[str]) -> int:
    modules = sorted({"tensorflow", *_imports_of(script)})
    interpreter = _interpreter_for(context, script, modules)
    if "tensorflow" not in interpreter.origins:
        raise CindexError(
            f"{interpreter.executable} does not have TensorFlow.",
            "Name the Python that does with --python PATH.",
        )
    with context.workspace.writing(context.report.say):
        # A copy of the checkout keeps the dumps only while their parent exists here too.
        output_directory(context).mkdir(exist_ok=True)
    dumps = dump_directory(context)
    runner = ["-c", script_path("under_tfdbg").read_text()]  # The far side has no cindex.
    return attend(context, [interpreter.executable, *runner, str(dumps), str(script), *arguments])


def dump_directory(context: Context) -> Path:
    return output_directory(context) / "tfdbg.dumps"


def _interpreter_for(context: Context, script: Path, modules: list[str]) -> Interpreter:
    installed = find_interpreter(context, modules)
    context.report.say(f"Using {installed.executable}")
    host, directory = context.host, str(script.resolve().parent)
    seen = locate_modules(host, installed.executable, modules, first_directory=directory).origins
    for name, origin in installed.origins.items():
        if host.real_path(seen.get(name, origin)) != host.real_path(origin):
            context.report.warn(
                f"{_home(seen[name])} shadows the installed {name} in {_home(origin)}: Python looks"
                " beside the script first, and sources there lack the compiled libraries unless"
                " built in place. Move the script, or set PYTHONSAFEPATH=1 (Python 3.11)."
            )
    return installed


def _home(origin: str) -> str:
    return os.path.dirname(origin) if os.path.basename(origin) == "__init__.py" else origin


def _imports_of(script: Path) -> list[str]:
    """The top-level packages that it imports, but for the standard library."""
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError):
        return []  # Its own interpreter may be newer than ours, or else will say what is wrong.
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    packages = {name.partition(".")[0] for name in names}
    return sorted(packages - sys.stdlib_module_names - {"__main__"})
