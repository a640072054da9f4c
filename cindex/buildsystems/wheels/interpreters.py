"""Which of the Pythons at hand has certain modules, and where it has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.hosts import Host
from cindex.toolchain.python import PythonProbeError, locate_python, run_python_probe

_LOCATE = """
from importlib.util import find_spec
sys.path[:0] = filter(None, sys.argv[1:2])
specs = {name: find_spec(name) for name in sys.argv[2:]}
origins = {name: spec.origin for name, spec in specs.items() if spec and spec.origin}
answer = [sys.executable, origins]
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    """As it names itself, so never a version manager's script."""
    origins: dict[str, str]
    """The file of each module that was asked for and that it has."""


def find_interpreter(context: Context, modules: Sequence[str]) -> Interpreter:
    """--python, or else the first of those active or on PATH that has the most of `modules`."""
    best, fault = None, "there is none on PATH"
    for path in _candidates(context):
        try:
            found = locate_modules(context.host, path, modules)
        except PythonProbeError as error:
            fault = f"{path}: {error}"
            continue
        if best is None or len(found.origins) > len(best.origins):
            best = found
        if len(found.origins) == len(modules):
            break
    if best is None:
        raise CindexError(f"Found no working Python 3 ({fault}).", "Name one with --python PATH.")
    return best


def locate_modules(
    host: Host, python: str, modules: Sequence[str], first_directory: str = ""
) -> Interpreter:
    """Nothing is imported. `first_directory` is searched before all others, as a script's is."""
    return Interpreter(*run_python_probe(host, python, _LOCATE, first_directory, *modules))


def _candidates(context: Context) -> Iterator[str]:
    host, chosen = context.host, context.settings.python
    if first := locate_python(host, chosen):
        yield first
    if not chosen:
        directories = (
            each for each in host.environment.get("PATH", "").split(":") if each[:1] == "/"
        )
        others = dict.fromkeys(f"{directory}/python3" for directory in directories)
        yield from (each for each in others if each != first and host.exists(each))
