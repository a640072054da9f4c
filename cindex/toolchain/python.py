"""Finds and probes the Python interpreter of the project, which may differ from cindex's own."""

import json
from dataclasses import dataclass
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.report import last_line
from cindex.hosts import Host
from cindex.hosts.host import TIMED_OUT

_RESULT_MARKER = "\ncindex: "  # Precedes the result, as sitecustomize and others may print.

# The current directory is removed from sys.path. In a checkout of a package such as torch, Python
# would otherwise import the sources instead of the installed package.
_SCRIPT_TEMPLATE = """
import sys
sys.path = [each for each in sys.path if each]
import json
{code}
print({marker!r} + json.dumps(answer))
"""
_DESCRIBE_SCRIPT = """
import os, sysconfig
value = lambda name: sysconfig.get_config_var(name) or ""
directories = [value("LIBDIR"), value("LIBPL"), os.path.join(sys.base_prefix, "lib")]
names = [value("LDLIBRARY"), value("INSTSONAME"), "libpython%s.so" % value("LDVERSION")]
libraries = [os.path.join(directory, name) for name in names for directory in directories]
answer = [
    sys.executable,
    "%d.%d" % sys.version_info[:2],
    sysconfig.get_paths()["include"],
    next(filter(os.path.isfile, libraries), ""),
]
"""


@dataclass(frozen=True)
class PythonInstallation:
    executable: str
    version: str
    """The major and minor version, such as 3.11."""
    include_directory: str
    library: str
    """The path of libpython. Empty if the installation has none."""


class PythonProbeError(Exception):
    """A probe script failed. The message is usually the last line that Python printed."""


def locate_python(host: Host, chosen: str | None) -> str | None:
    """The chosen interpreter, else that of the active environment, else the one on PATH."""
    if chosen:
        return chosen if "/" in chosen else host.which(chosen) or chosen
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = host.environment.get(variable)
        if prefix and host.exists(f"{prefix}/bin/python"):
            return f"{prefix}/bin/python"
    return host.which("python3") or host.which("python")


def describe_python(host: Host, path: str | None) -> PythonInstallation:
    next_step = "Name a Python 3 interpreter with --python PATH."
    if path is None:
        raise CindexError("This project needs Python, and there is none on PATH.", next_step)
    try:
        return PythonInstallation(*run_python_probe(host, path, _DESCRIBE_SCRIPT, isolated=True))
    except PythonProbeError as error:
        raise CindexError(f"{path} is not a working Python 3: {error}", next_step) from error


def run_python_probe(
    host: Host, python: str, code: str, *arguments: str, isolated: bool = False, timeout: int = 120
) -> Any:
    """Run `code` on the host, and return the JSON value that it assigns to the variable `answer`.

    With `isolated`, Python ignores PYTHONPATH and the user's site-packages.
    """
    script = _SCRIPT_TEMPLATE.format(code=code, marker=_RESULT_MARKER)
    options = ["-I"] if isolated else []
    result = host.probe([python, *options, "-c", script, *arguments], timeout=timeout)
    _, marker, rest = result.output.rpartition(_RESULT_MARKER)
    if not marker and result.status == TIMED_OUT:
        raise PythonProbeError(f"it took over {timeout} s")
    if not marker:
        raise PythonProbeError(last_line(result.output) or "it printed no result")
    return json.JSONDecoder().raw_decode(rest)[0]
