"""Everything third-party that one build of a checkout needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cindex.base.files import digest, write_if_changed
from cindex.context import Context
from cindex.deps import git, missing, urls
from cindex.deps.cmake_hook import discovered, requests
from cindex.deps.cmake_hook.replies import Answers
from cindex.deps.fetcher import Fetcher
from cindex.deps.git.patches import Patches
from cindex.deps.git.redirects import Redirects
from cindex.deps.model import DependencyResult

if TYPE_CHECKING:
    from cindex.deps.python.environment import PythonEnvironment

_HOOK_VARIABLE = "CMAKE_PROJECT_INCLUDE_BEFORE"
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy")
# A proxy that cannot be parsed stops CMake, curl, wget and Python before they open a socket.
_OFFLINE = {
    **{name: "offline://:0" for proxy in _PROXIES for name in (proxy, proxy.upper())},
    "no_proxy": "",
    "NO_PROXY": "",
    "GIT_ALLOW_PROTOCOL": "file",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "PIP_NO_INDEX": "1",
}


@dataclass(frozen=True)
class CMakeSetup:
    arguments: list[str]
    environment: dict[str, str]


class DependencyManager:
    def __init__(
        self,
        context: Context,
        known_mirrors: Mapping[str, Sequence[str]],
        unneeded: Sequence[str] = (),
        look_only: bool = False,
    ) -> None:
        """`unneeded` holds globs on names and URLs. With `look_only`, nothing is fetched."""
        self.fetcher = Fetcher(context, known_mirrors, unneeded, look_only)
        self.python: PythonEnvironment | None = None
        self._context = context
        self._look_only = look_only
        self._directory = context.workspace.state / "deps"
        self._records = self._directory / "discovered.json"
        self._redirects = Redirects(self._directory, context.host)
        self._submodules: list[DependencyResult] = []
        self._declared: list[DependencyResult] = []
        self.patching = Patches(self._directory / "patched.json", context, self._is_moved).patching

    def fetch(self) -> None:
        """Put the submodules in place, and get all that the last configure asked for."""
        for mirror in self.fetcher.mirrors.directories:
            if not mirror.path.is_dir():
                self._context.report.warn(f"The mirror {mirror.path} is not a directory.")
        declared = discovered.read(self._records)
        self._submodules = self.fetcher.fetch_submodules()
        self._declared = self.fetcher.fetch(declared)
        self._announce()

    def provide_python(
        self, interpreter: str, requirements: Sequence[str], programs: Mapping[str, str]
    ) -> str:
        """An interpreter with the requirements, and those of the programs that PATH lacks."""
        if not requirements and not programs:
            return interpreter
        from cindex.deps.python.environment import PythonEnvironment
        from cindex.deps.python.remote_wheels import FarWheels  # These are slow to import.
        from cindex.deps.python.wheels import Wheels

        kind = FarWheels if self._context.host.is_remote else Wheels
        wheels = kind(self._context, self.fetcher, interpreter)
        self.python = PythonEnvironment(self._context, wheels, interpreter, requirements, programs)
        return self.python.provide(self._look_only)

    def cmake_setup(self) -> CMakeSetup:
        """For the steps that a configure has laid out: their clones and downloads stay local."""
        inherited = self._context.host.environment
        number = int(inherited.get("GIT_CONFIG_COUNT") or 0)
        environment = {
            **git.NEVER_PROMPT,
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": "include.path",
            f"GIT_CONFIG_VALUE_{number}": str(self._redirects.file),
            "GIT_CONFIG_PARAMETERS": self._settings_for_old_git(),
        }
        if self._context.settings.offline or self._look_only:
            environment |= _OFFLINE
        if self.python:  # It has all that the profile names, and may be the user's own.
            environment |= {"PIP_NO_INDEX": "1", "PIP_DRY_RUN": "1"}
        if self.python and self.python.scripts:
            environment["PATH"] = f"{self.python.scripts}:{inherited.get('PATH', os.defpath)}"
        return CMakeSetup([], environment)

    @contextmanager
    def configuring(self, given: Mapping[str, str]) -> Iterator[CMakeSetup]:
        """Serve one run of configure. A block that raises counts as a configure that failed.

        `given` are the cache variables that it starts with.
        """
        hook = self._directory / "hook.cmake"
        write_if_changed(hook, (Path(__file__).parent / "cmake_hook" / hook.name).read_bytes())
        answers = Answers(self.fetcher, self._redirects, self._directory, self._context.host)
        try:
            with (
                requests.serving(
                    self._directory / "exchange", answers, self._context.host
                ) as directory,
                self.fetcher.cancelling(),
            ):
                variables = {
                    "CINDEX_EXCHANGE": str(directory),
                    "CINDEX_INCLUDE_BEFORE": given.get(_HOOK_VARIABLE, ""),
                }
                yield CMakeSetup(
                    [f"-D{_HOOK_VARIABLE}={hook}"], self.cmake_setup().environment | variables
                )
        except Exception:
            self._take_in(answers, finished=False)
            raise
        self._take_in(answers, finished=True)
        if self._context.settings.build_dir and any(not each.version for each in self._declared):
            hook.touch()  # The user's own build then configures again, without our stand-ins.

    @property
    def results(self) -> list[DependencyResult]:
        return [*self._submodules, *self._declared, *(self.python.results() if self.python else ())]

    @property
    def configure_key(self) -> str:
        """Changes with the version of anything that configure reads."""
        declared = (each for each in self._declared if not self._is_for_later(each))
        return _key([*self._submodules, *declared])

    @property
    def generate_key(self) -> str:
        return _key([*self._submodules, *self._declared])

    def version_of(self, name: str) -> str:
        """The commit or hash that the project's own declaration of a name resolves to."""
        return next((each.version for each in self._declared if each.dependency.name == name), "")

    def report_missing(self) -> None:
        """Not wheels: their lack is an error, which lists them itself."""
        if lost := [e for e in (*self._submodules, *self._declared) if e.state == "missing"]:
            self._context.report.warn(f"{missing.listing(lost)}\n{missing.remedy(lost)}")

    def _take_in(self, answers: Answers, finished: bool) -> None:
        declared = discovered.merge(discovered.read(self._records), answers.discovered, finished)
        discovered.write(self._records, declared)
        self._declared = self.fetcher.fetch(declared)
        self.fetcher.abandon_the_rest()
        self._announce()

    def _announce(self) -> None:
        self._submodules = [self._unless_a_step_moved_it(each) for each in self._submodules]
        results = [*self._submodules, *self._declared]
        if results or self._redirects.file.exists():
            self._redirects.add(results, self.fetcher.commits)
        for result in results:
            if result.problems and result.state != "missing":
                problems = "; ".join(result.problems)
                self._context.report.warn(urls.redact(f"{result.dependency.name}: {problems}"))

    def _unless_a_step_moved_it(self, submodule: DependencyResult) -> DependencyResult:
        """A version that the project's own step checks out is as right as the pin."""
        asked_for = ((each.dependency.places, each.version) for each in self._declared)
        where = (submodule.dependency.places, submodule.version)
        if submodule.state != "differs" or where not in asked_for:
            return submodule
        return replace(submodule, state="in place", version=submodule.dependency.pin, problems=())

    def _is_moved(self, directory: Path) -> bool:
        differing = (each for each in self._submodules if each.state == "differs")
        return any(str(directory) in each.dependency.places for each in differing)

    def _is_for_later(self, result: DependencyResult) -> bool:
        """Whether it is an external project or one of its submodules, which only its steps read."""
        projects = (
            e.dependency.name for e in self._declared if e.dependency.kind == "ExternalProject"
        )
        return result.dependency.name.partition("/")[0] in projects

    def _settings_for_old_git(self) -> str:
        """Before 2.31, git takes settings only as `git -c` hands them to its children."""
        host = self._context.host
        setting = f"include.path={host.to_remote(str(self._redirects.file))}".replace("'", "'\\''")
        return f"{host.environment.get('GIT_CONFIG_PARAMETERS', '')} '{setting}'".lstrip()


def _key(results: Sequence[DependencyResult]) -> str:
    versions = sorted({(each.dependency.name, each.version) for each in results})
    return digest(os.fsencode(repr(versions)))
