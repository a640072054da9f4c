"""Which of the Pythons at hand has certain modules, and where it has them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cindex.base.errors import CindexError
from cindex.context import Context
from cindex.hosts import Host
from cindex.toolchain.python import NoAnswer, ask_python, locate_python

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
        except NoAnswer as error:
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
    host: Host, python: str, modules: Sequence[str], first_folder: str = ""
) -> Interpreter:
    """Nothing is imported. `first_folder` is searched before all others, as a script's is."""
    return Interpreter(*ask_python(host, python, _LOCATE, first_folder, *modules))


def _candidates(context: Context) -> Iterator[str]:
    host, chosen = context.host, context.settings.python
    if first := locate_python(host, chosen):
        yield first
    if not chosen:
        folders = (each for each in host.environment.get("PATH", "").split(":") if each[:1] == "/")
        others = dict.fromkeys(f"{folder}/python3" for folder in folders)
        yield from (each for each in others if each != first and host.exists(each))
