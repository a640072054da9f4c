"""Fetches the dependencies of a checkout: its submodules, and those that its CMake code declares.

Only running CMake reveals the declared dependencies. So CMake is made to include `hook.cmake`,
which sends each call that would download or clone to this process, as a request.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cindex.base.files import digest, write_if_changed
from cindex.context import Context
from cindex.deps import missing, urls
from cindex.deps.cmake_hook import saved_dependencies
from cindex.deps.cmake_hook.exchange import serve_requests
from cindex.deps.cmake_hook.responder import HookResponder
from cindex.deps.fetcher import DependencyFetcher
from cindex.deps.git.local import NO_PROMPT_ENVIRONMENT
from cindex.deps.git.patches import PatchTracker
from cindex.deps.git.redirects import GitRedirects
from cindex.deps.model import Dependency, DependencyResult

if TYPE_CHECKING:
    from cindex.deps.python.environment import PythonEnvironment

_HOOK_VARIABLE = "CMAKE_PROJECT_INCLUDE_BEFORE"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy")
# A proxy that cannot be parsed stops CMake, curl, wget and Python before they open a socket.
_OFFLINE_ENVIRONMENT = {
    **{name: "offline://:0" for proxy in _PROXY_VARIABLES for name in (proxy, proxy.upper())},
    "no_proxy": "",
    "NO_PROXY": "",
    "GIT_ALLOW_PROTOCOL": "file",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "PIP_NO_INDEX": "1",
}


@dataclass(frozen=True)
class CMakeSetup:
    """What to add to a CMake command so that its clones and downloads come from the cache."""

    arguments: list[str]
    environment: dict[str, str]


class DependencyManager:
    def __init__(
        self,
        context: Context,
        known_mirrors: urls.KnownMirrors,
        unneeded: Sequence[str] = (),
        list_only: bool = False,
    ) -> None:
        """`unneeded` holds globs for names and URLs to skip. `list_only` fetches nothing."""
        self.fetcher = DependencyFetcher(context, known_mirrors, unneeded, list_only)
        self.python: PythonEnvironment | None = None
        self._context = context
        self._directory = context.workspace.configuration_state / "deps"
        self._declared_file = self._directory / "discovered.json"
        self._redirects = GitRedirects(self._directory, context.host)
        self._submodules: list[DependencyResult] = []
        self._declared: list[DependencyResult] = []
        patches = PatchTracker(self._directory / "patched.json", context, self._differs_from_pin)
        self.guard_user_edits = patches.guard_user_edits

    def fetch(self) -> None:
        """Checks out the submodules, and fetches what the previous configure run declared."""
        for mirror in self.fetcher.mirrors.directories:
            if not mirror.path.is_dir():
                self._context.report.warn(f"The mirror {mirror.path} is not a directory.")
        declared = saved_dependencies.read_declared(self._declared_file)
        self._submodules = self.fetcher.fetch_submodules()
        self._fetch_declared(declared)

    def provide_python(
        self, interpreter: str, requirements: Sequence[str], programs: Mapping[str, str]
    ) -> str:
        """Returns an interpreter that meets the requirements, installing packages if necessary.

        `programs` maps a program to the package to install if the program is not on PATH.
        """
        if not requirements and not programs:
            return interpreter
        from cindex.deps.python.environment import PythonEnvironment  # These are slow to import.
        from cindex.deps.python.remote_wheels import RemoteWheelInstaller
        from cindex.deps.python.wheels import WheelInstaller

        can_fetch = self._context.host.can_fetch_dependencies
        installer_class = WheelInstaller if can_fetch else RemoteWheelInstaller
        wheels = installer_class(self._context, self.fetcher, interpreter)
        self.python = PythonEnvironment(self._context, wheels, interpreter, requirements, programs)
        return self.python.ensure_interpreter(self.fetcher.list_only)

    def cmake_setup(self) -> CMakeSetup:
        """The setup for running build steps, such as the clone step of an ExternalProject."""
        inherited = self._context.host.environment
        config_count = int(inherited.get("GIT_CONFIG_COUNT") or 0)
        environment = {
            **NO_PROMPT_ENVIRONMENT,
            "GIT_CONFIG_COUNT": str(config_count + 1),
            f"GIT_CONFIG_KEY_{config_count}": "include.path",
            f"GIT_CONFIG_VALUE_{config_count}": str(self._redirects.config_file),
            "GIT_CONFIG_PARAMETERS": self._config_parameters_for_old_git(),
        }
        if self._context.settings.offline or self.fetcher.list_only:
            environment |= _OFFLINE_ENVIRONMENT
        if self.python:
            # Disable the project's own `pip install`. The interpreter already has every package
            # that the project needs, and may be the user's own installation.
            environment |= {"PIP_NO_INDEX": "1", "PIP_DRY_RUN": "1"}
        if self.python and self.python.bin_directory:
            environment["PATH"] = f"{self.python.bin_directory}:{inherited.get('PATH', os.defpath)}"
        return CMakeSetup([], environment)

    @contextmanager
    def serve_configure(self, cache_variables: Mapping[str, str]) -> Iterator[CMakeSetup]:
        """Yields the setup for a configure run, and answers its requests during the block."""
        host = self._context.host
        hook = self._directory / "hook.cmake"
        write_if_changed(hook, (Path(__file__).parent / "cmake_hook" / hook.name).read_bytes())
        responder = HookResponder(self.fetcher, self._redirects, self._directory, host)
        try:
            with (
                serve_requests(self._directory / "exchange", responder.respond, host) as exchange,
                self.fetcher.cancel_on_interrupt(),
            ):
                environment = self.cmake_setup().environment | {
                    "CINDEX_EXCHANGE": str(exchange),
                    "CINDEX_INCLUDE_BEFORE": cache_variables.get(_HOOK_VARIABLE, ""),
                }
                yield CMakeSetup([f"-D{_HOOK_VARIABLE}={hook}"], environment)
        except Exception:
            self._finish_configure(responder, succeeded=False)
            raise
        self._finish_configure(responder, succeeded=True)
        if self._context.settings.build_dir and any(not each.version for each in self._declared):
            # A dependency with no version was not fetched, so the user's build directory may have
            # an empty project instead. A newer hook makes their next build reconfigure and fetch.
            hook.touch()

    @property
    def results(self) -> list[DependencyResult]:
        wheels = map(self.python.result_for, self.python.requirements) if self.python else ()
        return [*self._submodules, *self._declared, *wheels]

    @property
    def key_for_configure(self) -> str:
        """A digest of the versions of the dependencies that CMake reads while it configures."""
        # Only build steps read an ExternalProject or its submodules, which are named NAME/PATH.
        declared = [each.dependency for each in self._declared]
        external = {each.name for each in declared if each.kind == "ExternalProject"}
        read_by_configure = [
            each for each in self._declared if each.dependency.name.split("/")[0] not in external
        ]
        return _digest_versions([*self._submodules, *read_by_configure])

    @property
    def key_for_generation(self) -> str:
        """A digest of the versions of the dependencies that generated files may depend on."""
        return _digest_versions([*self._submodules, *self._declared])

    def version_of(self, name: str) -> str:
        """The commit or hash of the dependency that the CMake code declares under this name."""
        return next((each.version for each in self._declared if each.dependency.name == name), "")

    def report_missing(self) -> None:
        """Warns of missing dependencies. Missing wheels are left out: they raise an error."""
        absent = [each for each in (*self._submodules, *self._declared) if each.state == "missing"]
        if absent:
            message = f"{missing.format_missing(absent)}\n{missing.format_remedy(absent)}"
            self._context.report.warn(message)

    def _finish_configure(self, responder: HookResponder, succeeded: bool) -> None:
        previous = saved_dependencies.read_declared(self._declared_file)
        declared = saved_dependencies.merge_declared(previous, responder.declared, succeeded)
        saved_dependencies.write_declared(self._declared_file, declared)
        self._fetch_declared(declared)

    def _fetch_declared(self, declared: list[Dependency]) -> None:
        """Fetches, redirects the project's `git clone` to the cache, and warns of problems."""
        self._declared = self.fetcher.fetch(declared)
        self.fetcher.cancel_prefetches()
        for index, each in enumerate(self._submodules):
            if each.state == "differs" and self._was_moved_by_build_step(each):
                pin = each.dependency.pin
                self._submodules[index] = replace(each, state="in place", version=pin, problems=())
        results = [*self._submodules, *self._declared]
        if results or self._redirects.config_file.exists():
            self._redirects.add(results, self.fetcher.fetched_commits)
        for result in results:
            if result.problems and result.state != "missing":
                problems = "; ".join(result.problems)
                self._context.report.warn(urls.redact(f"{result.dependency.name}: {problems}"))

    def _was_moved_by_build_step(self, submodule: DependencyResult) -> bool:
        """Whether the submodule is at a commit that an ExternalProject step checks out in it."""
        directories = submodule.dependency.destinations
        declared = (each for each in self._declared if each.dependency.destinations == directories)
        return any(each.version == submodule.version for each in declared)

    def _differs_from_pin(self, directory: Path) -> bool:
        differing = (each for each in self._submodules if each.state == "differs")
        return any(str(directory) in each.dependency.destinations for each in differing)

    def _config_parameters_for_old_git(self) -> str:
        """git before 2.31 ignores GIT_CONFIG_COUNT, but reads the variable that `git -c` sets."""
        host = self._context.host
        config_file = host.to_remote(str(self._redirects.config_file)).replace("'", "'\\''")
        inherited = host.environment.get("GIT_CONFIG_PARAMETERS", "")
        return f"{inherited} 'include.path={config_file}'".lstrip()


def _digest_versions(results: Sequence[DependencyResult]) -> str:
    versions = sorted({(each.dependency.name, each.version) for each in results})
    return digest(os.fsencode(repr(versions)))
