"""Finds the Python interpreter that has certain modules, and the files of those modules."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.hosts import Host
from cindex.toolchain.python import PythonProbeError, locate_python, run_python_probe

# `run_python_probe` imports `sys` for this script, and returns the value of `answer`.
_FIND_MODULES = """
from importlib.util import find_spec
sys.path[:0] = [sys.argv[1]] if sys.argv[1] else []
specs = {name: find_spec(name) for name in sys.argv[2:]}
origins = {name: spec.origin for name, spec in specs.items() if spec and spec.origin}
answer = [sys.executable, origins]
"""


class Interpreter(NamedTuple):
    executable: str  # Its `sys.executable`, so never the shim of a version manager such as pyenv.
    module_files: dict[str, str]  # The file of each requested module that is installed.


def find_interpreter(context: Context, modules: Sequence[str]) -> Interpreter:
    """Of the candidate interpreters, return the first that has the most of `modules`."""
    best, failure = None, "there is none on PATH"
    for path in _candidate_interpreters(context):
        try:
            found = locate_modules(context.host, path, modules)
        except PythonProbeError as error:
            failure = f"{path}: {error}"
            continue
        if best is None or len(found.module_files) > len(best.module_files):
            best = found
        if len(found.module_files) == len(modules):
            break
    if best is None:
        raise CindexError(f"Found no working Python 3 ({failure}).", "Name one with --python PATH.")
    return best


def locate_modules(
    host: Host, python: str, names: Sequence[str], directory: str = ""
) -> Interpreter:
    """Find modules without importing them. `directory` is put first on `sys.path`."""
    executable, files = run_python_probe(host, python, _FIND_MODULES, directory, *names)
    return Interpreter(executable, files)


def _candidate_interpreters(context: Context) -> Iterator[str]:
    """Yield --python if it is given. Otherwise yield the active Python, then those on PATH."""
    host = context.host
    if preferred := locate_python(host, context.settings.python):
        yield preferred
    if not context.settings.python:
        directories = host.environment.get("PATH", "").split(":")
        on_path = dict.fromkeys(f"{each}/python3" for each in directories if each.startswith("/"))
        yield from (path for path in on_path if path != preferred and host.exists(path))
