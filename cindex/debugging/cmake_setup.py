"""The CMake options for a real Debug build: those that `cindex build` configures with, and more."""

from dataclasses import dataclass
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake import invocation
from cindex.buildsystems.cmake.build_directory import (
    BuildDirectory,
    cache_entries,
    read_cache,
    without_cache_types,
)
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.scan.source_files import project_files

_COMPILERS = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CUDA_COMPILER")
_SAID_OTHERWISE = ("CMAKE_GENERATOR", "CUDACXX", "CUDA_PATH", "CUDAHOSTCXX")


@dataclass(frozen=True)
class DebugSetup:
    cmake: str
    generator: str
    preset: str | None
    """One of the project's own, which the rest adds to."""
    variables: dict[str, str]
    """A name may end in `:TYPE`."""
    environment: dict[str, str]
    extra_path: list[str]
    dependency_manager: DependencyManager


def debug_setup(context: Context) -> DebugSetup:
    """The caller holds the workspace's lock."""
    if not (context.workspace.root / "CMakeLists.txt").is_file():
        raise CindexError(
            f"{context.workspace.root} has no CMakeLists.txt.", "Name the checkout with -C DIR."
        )
    profile, directory = choose_profile(context), BuildDirectory.of(context)
    dependency_manager = DependencyManager(context, profile.mirrors if profile else {})
    tools, cache = ConfigureTools(context, profile, dependency_manager), read_cache(directory.path)
    own = invocation.own_preset(context, profile)
    listing = invocation.describe_own_preset(context, tools.cmake, own) if own else ""
    fresh = BuildDirectory(directory.path, is_ours=True)  # So that no option is taken as kept.
    given = invocation.given_variables(context, fresh, listing)
    preset = None
    if profile and profile.presets:
        # CUDA may have been found and then given up, which only the cache tells.
        switch = {name: value for name, value in cache.items() if name == profile.cuda_switch}
        preset = invocation.candidate_presets(context, profile, tools, switch | given)[0]
    call = invocation.compose(context, fresh, tools, profile, preset, given)
    defined = dict(word[2:].split("=", 1) for word in call.options if word.startswith("-D"))
    found = {name: cache[name] for name in _COMPILERS if cache.get(name, "").startswith("/")}
    if "CMAKE_CUDA_COMPILER" in found or any(project_files(context.workspace.root, (".cu",))):
        found = _cuda_variables(tools, call.environment) | found
    decided = given.keys() | without_cache_types(defined).keys()
    variables = {name: value for name, value in found.items() if name not in decided} | defined
    variables |= {
        name: value for name, value in _users_options(directory).items() if name not in given
    }
    variables = {
        name: v for name, v in variables.items() if not name.startswith("CMAKE_BUILD_TYPE")
    }
    equipped = tools.equipped_python
    return DebugSetup(
        cmake=call.cmake,
        generator="Ninja" if context.host.which("ninja") else "Unix Makefiles",
        preset=own,
        variables={"CMAKE_BUILD_TYPE": "Debug", **variables},
        environment={k: v for k, v in call.environment.items() if k not in _SAID_OTHERWISE},
        extra_path=[dirname(equipped)] if equipped and equipped != tools.python.executable else [],
        dependency_manager=dependency_manager,
    )


def _cuda_variables(tools: ConfigureTools, hints: dict[str, str]) -> dict[str, str]:
    if not tools.toolkit:
        return {}
    variables = {
        "CMAKE_CUDA_COMPILER": tools.toolkit.nvcc,
        "CMAKE_CUDA_HOST_COMPILER": hints.get("CUDAHOSTCXX", ""),
        "CMAKE_CUDA_ARCHITECTURES": tools.architecture,
        "CMAKE_CUDA_FLAGS_DEBUG": "-g -G",
        "CUDAToolkit_ROOT": tools.toolkit.root,
    }
    return {name: value for name, value in variables.items() if value}


def _users_options(directory: BuildDirectory) -> dict[str, str]:
    """The project's switches, and what was given without a type, in a directory of the user's."""
    return {
        name: value
        for name, kind, value in ([] if directory.is_ours else cache_entries(directory.path))
        if kind == "UNINITIALIZED" or (kind == "BOOL" and not name.startswith("CMAKE_"))
    }
