"""Asks an installed wheel for its flags. Importing a framework is slow, so results are cached."""

import msgspec

from cindex.base.errors import CindexError
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.wheels.catalogue import WheelDescription
from cindex.buildsystems.wheels.interpreters import find_interpreter
from cindex.context import Context
from cindex.toolchain.python import PythonProbeError, locate_python, run_python_probe

_TIMEOUT_SECONDS = 300
_PROLOGUE = "nvcc_flags, cmake_prefix = [], ''"
_EPILOGUE = "answer = [list(map(str, flags)), list(map(str, nvcc_flags)), str(cmake_prefix)]"


class InstalledWheel(msgspec.Struct):
    flags: list[str]
    nvcc_flags: list[str]
    cmake_prefix: str
    cache_key: str
    module_file: str
    module_stamp: str | None
    """The size and times of `module_file`, which change when the wheel is reinstalled."""


def query_wheel(context: Context, wheel: WheelDescription) -> InstalledWheel:
    """Raises CindexError if no interpreter has the wheel, or if importing the wheel fails."""
    host = context.host
    code = "\n".join([_PROLOGUE, *wheel.query_code, _EPILOGUE])
    preferred_python = locate_python(host, context.settings.python)
    key = fingerprint(code, preferred_python, host.identity, host.environment.get("PYTHONPATH"))
    cache_file = context.workspace.configuration_state / "wheels" / wheel.module
    cached = read_cache_file(cache_file, InstalledWheel)
    if (
        cached
        and cached.cache_key == key
        and host.file_stamp(cached.module_file) == cached.module_stamp
    ):
        return cached
    interpreter = find_interpreter(context, [wheel.module])
    python, module_file = interpreter.executable, interpreter.module_files.get(wheel.module)
    if not module_file:
        raise CindexError(
            f"The sources use {wheel.module}, but {python} does not have it.",
            "Name the Python that does with --python PATH, "
            f"or `pip install {wheel.requirement or wheel.module}`.",
        )
    try:
        flags, nvcc_flags, prefix = run_python_probe(host, python, code, timeout=_TIMEOUT_SECONDS)
    except PythonProbeError as error:
        raise CindexError(
            f"Cannot get the flags of {wheel.module} from {python}: {error}",
            "Repair that installation, or name another Python with --python PATH.",
        ) from error
    context.report.say(f"Taking the headers and flags of {wheel.module} from {python}")
    installed = InstalledWheel(
        flags, nvcc_flags, prefix, key, module_file, host.file_stamp(module_file)
    )
    write_cache_file(cache_file, installed)
    return installed
