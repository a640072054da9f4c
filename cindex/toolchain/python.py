"""The Python interpreter that the project is built for, which need not be ours."""

import json
from dataclasses import dataclass

from cindex.errors import CindexError
from cindex.hosts import Host

_DESCRIBE = """
import json, os, sys, sysconfig
value = lambda name: sysconfig.get_config_var(name) or ""
folders = [value("LIBDIR"), value("LIBPL"), os.path.join(sys.base_prefix, "lib")]
names = [value("LDLIBRARY"), value("INSTSONAME"), "libpython%s.so" % value("LDVERSION")]
libraries = [os.path.join(folder, name) for name in names for folder in folders]
print("\\ncindex " + json.dumps([
    sys.executable,
    "%d.%d" % sys.version_info[:2],
    sysconfig.get_paths()["include"],
    next(filter(os.path.isfile, libraries), ""),
]))
"""


@dataclass(frozen=True)
class Python:
    executable: str
    version: str
    """Major and minor, as in 3.11."""
    include_folder: str
    library: str
    """Empty where the installation has none."""


def locate_python(host: Host, chosen: str | None) -> str | None:
    """The chosen interpreter, else that of the active environment, else the one on PATH."""
    if chosen:
        return chosen if "/" in chosen else host.which(chosen) or chosen
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        prefix = host.environment.get(variable)
        if prefix and host.exists(f"{prefix}/bin/python"):
            return f"{prefix}/bin/python"
    return host.which("python3") or host.which("python")


def describe_python(host: Host, path: str | None) -> Python:
    next_step = "Name a Python 3 interpreter with --python PATH."
    if path is None:
        raise CindexError("This project needs Python, and there is none on PATH.", next_step)
    answer = host.ask([path, "-I", "-c", _DESCRIBE], timeout=60)
    _, marker, facts = answer.output.rpartition("\ncindex ")
    if not answer.ok or not marker:
        last_line = "".join(answer.output.strip().splitlines()[-1:]) or "it gave no answer"
        raise CindexError(f"{path} is not a working Python 3: {last_line}", next_step)
    return Python(*json.loads(facts.splitlines()[0]))
