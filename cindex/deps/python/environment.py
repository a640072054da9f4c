"""An interpreter with what a profile's configure imports: the user's, or ours on top of it."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from cindex.base.errors import CindexError
from cindex.base.files import write_if_changed
from cindex.context import Context
from cindex.deps import missing
from cindex.deps.model import Dependency, DependencyResult, State, Unavailable
from cindex.deps.python.wheels import Wheels
from cindex.toolchain.python import PythonProbeError, run_python_probe

_DESCRIBE = """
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
class _Interpreter:
    version: str
    site_directories: list[str]
    own_site_directory: str
    packages: dict[str, str | None]


class PythonEnvironment:
    def __init__(
        self,
        context: Context,
        wheels: Wheels,
        interpreter: str,
        requirements: Sequence[str],
        programs: Mapping[str, str],
    ) -> None:
        self.wheels = wheels
        self.scripts: Path | None = None
        """The directory of our environment's programs, if that is in use."""
        self._context = context
        self._interpreter = interpreter
        self._directory = context.workspace.state / "deps/python"
        self._marker = self._directory / "cindex.json"
        self._parsed = {each: _parse(each) for each in (*requirements, *programs.values())}
        self._users = self._describe(interpreter)
        self.requirements = [each for each in self._parsed if self._applies(each)]
        lacking = [each for each in requirements if not self._is_met(each)]
        lacking += [each for program, each in programs.items() if not context.host.which(program)]
        self._lacking = [each for each in self.requirements if each in lacking]
        base = [
            context.host.identity,
            interpreter,
            self._users.version,
            self._users.site_directories,
        ]
        # The directory too, as its programs start with their interpreter's absolute path.
        self._recipe = json.dumps([1, *base, str(self._directory), self._lacking]).encode()
        self._problems: dict[str, tuple[str, ...]] = {}

    def provide(self, look_only: bool) -> str:
        if self._lacking and not self._is_built() and not look_only:
            self._build()
        if not self._lacking or not self._is_built():
            return self._interpreter
        self.scripts = self._directory / "bin"
        return str(self.scripts / "python")

    def results(self) -> list[DependencyResult]:
        return [self._result(each) for each in self.requirements]

    def _result(self, requirement: str) -> DependencyResult:
        parsed = self._parsed[requirement]
        dependency = Dependency("wheel", parsed.name, "", str(parsed.specifier), is_git=False)
        state: State = "in place" if requirement not in self._lacking or self.scripts else "missing"
        origin = str(self._directory) if requirement in self._lacking else self._interpreter
        if state == "missing":
            return DependencyResult(dependency, state, problems=self._problems.get(requirement, ()))
        return DependencyResult(dependency, state, origin)

    def _applies(self, requirement: str) -> bool:
        marker, full = self._parsed[requirement].marker, self._users.version.rstrip("+")
        facts = {"python_full_version": full, "python_version": ".".join(full.split(".")[:2])}
        return marker is None or marker.evaluate(facts)

    def _is_met(self, requirement: str) -> bool:
        parsed = self._parsed[requirement]
        version = self._users.packages[parsed.name]
        return version is not None and parsed.specifier.contains(version, prereleases=True)

    def _is_built(self) -> bool:
        return self._marker.is_file() and self._marker.read_bytes() == self._recipe

    def _build(self) -> None:
        names = ", ".join(self._lacking)
        self._context.report.say(f"Installing {names} into {self._directory}")
        self._problems = self.wheels.obtain(self._lacking)[1]
        if self._problems:
            lost = [self._result(each) for each in self._problems]
            remedy = f"{missing.remedy(lost)}\nOr name a Python that has them with --python."
            raise CindexError(missing.listing(lost), remedy)
        shutil.rmtree(self._directory, ignore_errors=True)
        python = str(self._directory / "bin/python")
        venv = [self._interpreter, "-m", "venv", "--without-pip", str(self._directory)]
        try:
            made = self._context.host.run(venv, cwd=str(self._context.workspace.state), timeout=120)
            if not made.ok:
                raise Unavailable(made.output.strip())
            self.wheels.install(python, self._lacking)
        except Unavailable as failure:
            raise CindexError(
                f"Could not install {names} into {self._directory}: {failure}",
                "Name a Python that has them with --python.",
            ) from failure
        # The user's packages come after ours, and may be those of a virtual environment.
        link = "".join(
            f"import site; site.addsitedir({each!a})\n" for each in self._users.site_directories
        )
        packages = self._context.host.to_local(self._describe(python).own_site_directory)
        write_if_changed(Path(packages, "users.pth"), link.encode())
        write_if_changed(self._marker, self._recipe)

    def _describe(self, python: str) -> _Interpreter:
        names = (each.name for each in self._parsed.values())
        try:
            return _Interpreter(*run_python_probe(self._context.host, python, _DESCRIBE, *names))
        except PythonProbeError as error:
            raise CindexError(
                f"Cannot ask {python} for its packages: {error}",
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
