"""What an installed wheel says of itself. Importing one takes seconds, so answers are kept."""

from dataclasses import asdict, dataclass

from cindex.base.errors import CindexError
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_record, write_record
from cindex.buildsystems.wheels.catalogue import Wheel
from cindex.buildsystems.wheels.interpreters import find_interpreter
from cindex.context import Context
from cindex.toolchain.python import PythonProbeError, locate_python, run_python_probe

_SECONDS_TO_ANSWER = 300  # Frameworks are slow to import.
_DEFAULTS = "nvcc_flags, cmake_prefix = [], ''\n"
_ANSWER = "\nanswer = [list(map(str, flags)), list(map(str, nvcc_flags)), str(cmake_prefix)]"


@dataclass(frozen=True)
class Installed:
    python: str
    flags: list[str]
    nvcc_flags: list[str]
    cmake_prefix: str


def installed(context: Context, wheel: Wheel) -> Installed:
    """Raises CindexError if no interpreter has the wheel, or it doesn't import."""
    host, record_file = context.host, context.workspace.state / "wheels" / wheel.module
    preferred = locate_python(host, context.settings.python)
    key = fingerprint(wheel.ask, preferred, host.identity, host.environment.get("PYTHONPATH"))
    record = read_record(record_file)
    if record.get("key") == key and host.stamp(record["origin"]) == record["stamp"]:
        return Installed(**record["answer"])
    interpreter = find_interpreter(context, [wheel.module])
    python, origin = interpreter.executable, interpreter.origins.get(wheel.module)
    if not origin:
        raise CindexError(
            f"The sources use {wheel.module}, but {python} does not have it.",
            f"Name the Python that does with --python PATH, or `pip install {wheel.requirement}`.",
        )
    code = _DEFAULTS + wheel.ask + _ANSWER
    try:
        answer = Installed(
            python, *run_python_probe(host, python, code, timeout=_SECONDS_TO_ANSWER)
        )
    except PythonProbeError as error:
        raise CindexError(
            f"{wheel.module} did not tell its flags to {python}: {error}",
            "Repair that installation, or name another with --python PATH.",
        ) from error
    context.report.say(f"Taking the headers and flags of {wheel.module} from {python}")
    record = {"key": key, "origin": origin, "stamp": host.stamp(origin), "answer": asdict(answer)}
    write_record(record_file, record)
    return answer
