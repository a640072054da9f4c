"""Provides a Python interpreter with the packages that the project's CMake code needs.

Packages that the user's interpreter lacks are installed into a virtual environment under
`.cindex`, which also sees the user's packages.
"""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.base.state_files import dump_json
from cindex.context import Context
from cindex.deps import missing
from cindex.deps.model import Dependency, DependencyResult, FetchError
from cindex.deps.python.wheels import WheelInstaller
from cindex.toolchain.python import PythonProbeError, run_python_probe

# `run_python_probe` imports `sys` for this script, and returns the value of `answer`.
_PROBE_SCRIPT = """
import platform, site, sysconfig

def version(name):
    try:
        if sys.version_info < (3, 8):
            import pkg_resources
            return pkg_resources.get_distribution(name).version
        from importlib import metadata
        return metadata.version(name)
    except Exception:
        return None

directories = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
versions = {name: version(name) for name in sys.argv[1:]}
answer = [platform.python_version(), directories, sysconfig.get_path("purelib"), versions]
"""


@dataclass(frozen=True)
class _InstalledPackages:
    """The result of `_PROBE_SCRIPT` for one interpreter."""

    python_version: str
    site_directories: list[str]
    install_directory: str
    versions: dict[str, str | None]


class PythonEnvironment:
    def __init__(
        self,
        context: Context,
        wheels: WheelInstaller,
        interpreter: str,
        requirements: Sequence[str],
        programs: Mapping[str, str],  # For each program, the package to install if it is absent.
    ) -> None:
        self.wheels = wheels
        self.bin_directory: Path | None = None
        """Set while the virtual environment is in use."""
        self._context = context
        self._interpreter = interpreter
        self._venv = context.workspace.configuration_state / "deps/python"
        self._stamp_file = self._venv / "cindex.json"
        self._parsed = {each: _parse(each) for each in (*requirements, *programs.values())}
        self._installed = self._probe(interpreter)
        self.requirements = [each for each in self._parsed if self._marker_applies(each)]
        unmet = [each for each in requirements if not self._is_installed(each)]
        unmet += [programs[program] for program in programs if not context.host.which(program)]
        self._unmet = [each for each in self.requirements if each in unmet]
        self._problems: dict[str, tuple[str, ...]] = {}

    def ensure_interpreter(self, list_only: bool) -> str:
        """Returns the interpreter to use. Creates the virtual environment unless `list_only`."""
        if self._unmet and not self._is_venv_current() and not list_only:
            self._create_venv()
        if not self._unmet or not self._is_venv_current():
            return self._interpreter
        self.bin_directory = self._venv / "bin"
        return str(self.bin_directory / "python")

    def result_for(self, requirement: str) -> DependencyResult:
        parsed = self._parsed[requirement]
        dependency = Dependency("wheel", parsed.name, "", str(parsed.specifier), is_git=False)
        if requirement not in self._unmet:
            return DependencyResult(dependency, "in place", self._interpreter)
        if self.bin_directory:
            return DependencyResult(dependency, "in place", str(self._venv))
        return DependencyResult(dependency, "missing", problems=self._problems.get(requirement, ()))

    def _marker_applies(self, requirement: str) -> bool:
        """Evaluates an environment marker, such as `; python_version < "3.9"`."""
        marker = self._parsed[requirement].marker
        full = self._installed.python_version.rstrip("+")  # A development build is "3.12.0+".
        values = {"python_full_version": full, "python_version": ".".join(full.split(".")[:2])}
        return marker is None or marker.evaluate(values)

    def _is_installed(self, requirement: str) -> bool:
        parsed = self._parsed[requirement]
        version = self._installed.versions[parsed.name]
        return version is not None and parsed.specifier.contains(version, prereleases=True)

    def _stamp(self) -> bytes:
        """Everything that the virtual environment depends on. The 1 is a format version."""
        installed = self._installed
        python = [self._interpreter, installed.python_version, installed.site_directories]
        # The venv's path counts, because its scripts name their interpreter by absolute path.
        return dump_json([1, self._context.host.identity, *python, str(self._venv), self._unmet])

    def _is_venv_current(self) -> bool:
        return self._stamp_file.is_file() and self._stamp_file.read_bytes() == self._stamp()

    def _create_venv(self) -> None:
        host, names = self._context.host, ", ".join(self._unmet)
        self._context.report.say(f"Installing {names} into {self._venv}")
        _, self._problems = self.wheels.fetch(self._unmet)
        if self._problems:
            failed = [self.result_for(each) for each in self._problems]
            remedy = missing.format_remedy(failed)
            remedy += "\nOr name a Python that has them with --python."
            raise CindexError(missing.format_missing(failed), remedy)
        shutil.rmtree(self._venv, ignore_errors=True)
        python = str(self._venv / "bin/python")
        command = [self._interpreter, "-m", "venv", "--without-pip", str(self._venv)]
        try:
            finished = host.run(command, cwd=str(self._context.workspace.state), timeout=120)
            if not finished.ok:
                raise FetchError(finished.output.strip())
            self.wheels.install(python, self._unmet)
        except FetchError as error:
            raise CindexError(
                f"Could not install {names} into {self._venv}: {error}",
                "Name a Python that has them with --python.",
            ) from error
        # Add the user's packages. --system-site-packages misses those of a user's own venv.
        directories = self._installed.site_directories
        lines = "".join(f"import site; site.addsitedir({each!a})\n" for each in directories)
        site_packages = host.to_local(self._probe(python).install_directory)
        write_if_changed(Path(site_packages, "users.pth"), lines.encode())
        write_if_changed(self._stamp_file, self._stamp())

    def _probe(self, python: str) -> _InstalledPackages:
        host, names = self._context.host, (each.name for each in self._parsed.values())
        try:
            return _InstalledPackages(*run_python_probe(host, python, _PROBE_SCRIPT, *names))
        except PythonProbeError as error:
            raise CindexError(
                f"Cannot list the packages of {python}: {error}",
                "Name a working Python 3 with --python.",
            ) from error


def _parse(requirement: str) -> Requirement:
    try:
        return Requirement(requirement)
    except InvalidRequirement as error:
        raise CindexError(
            f"The profile asks for the Python package {requirement!r}, which pip cannot read.",
            "Write it as in a requirements file, such as numpy<2.",
        ) from error
