"""Finds the Python interpreter that has certain modules, and the files of those modules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.hosts import Host
from cindex.toolchain.python import PythonProbeError, locate_python, run_python_probe

_FIND_MODULES = """
from importlib.util import find_spec
sys.path[:0] = filter(None, sys.argv[1:2])
specs = {name: find_spec(name) for name in sys.argv[2:]}
origins = {name: spec.origin for name, spec in specs.items() if spec and spec.origin}
answer = [sys.executable, origins]
"""


@dataclass(frozen=True)
class PythonInterpreter:
    executable: str
    """Its `sys.executable`, which is never the shim of a version manager."""
    origins: dict[str, str]
    """The file of each requested module that is installed."""


def find_interpreter(context: Context, modules: Sequence[str]) -> PythonInterpreter:
    """Return --python, or else the first interpreter, active or on PATH, with most `modules`."""
    best, failure = None, "there is none on PATH"
    for path in _candidate_interpreters(context):
        try:
            found = locate_modules(context.host, path, modules)
        except PythonProbeError as error:
            failure = f"{path}: {error}"
            continue
        if best is None or len(found.origins) > len(best.origins):
            best = found
        if len(found.origins) == len(modules):
            break
    if best is None:
        raise CindexError(f"Found no working Python 3 ({failure}).", "Name one with --python PATH.")
    return best


def locate_modules(
    host: Host, python: str, modules: Sequence[str], first_directory: str = ""
) -> PythonInterpreter:
    """Find modules without importing them. `first_directory` acts as a script's directory."""
    return PythonInterpreter(
        *run_python_probe(host, python, _FIND_MODULES, first_directory, *modules)
    )


def _candidate_interpreters(context: Context) -> Iterator[str]:
    host = context.host
    if preferred := locate_python(host, context.settings.python):
        yield preferred
    if not context.settings.python:
        directories = host.environment.get("PATH", "").split(":")
        on_path = dict.fromkeys(f"{each}/python3" for each in directories if each.startswith("/"))
        yield from (path for path in on_path if path != preferred and host.exists(path))
