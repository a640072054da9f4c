"""Works out the CMake options for a Debug build, starting from those of `cindex build`.

A profile (docs/profiles.md) holds cindex's own CMake presets for a known project, such as PyTorch.
"""

from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, isabs

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake import configure_command
from cindex.buildsystems.cmake.architecture import (
    FORCED_ARCHITECTURE,
    forced_architecture_variables,
    user_chose_architecture,
)
from cindex.buildsystems.cmake.build_directory import (
    BuildDirectory,
    cache_entries,
    read_cache,
    without_cache_types,
)
from cindex.buildsystems.cmake.preset_choice import candidate_presets
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.buildsystems.detection import cmake_context
from cindex.buildsystems.protocol import source_directory
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.scan.source_files import project_files

_COMPILER_VARIABLES = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_CUDA_COMPILER")
# A Debug build sets its generator and its CUDA compilers explicitly, so it drops these variables.
_REPLACED_ENVIRONMENT = ("CMAKE_GENERATOR", "CUDACXX", "CUDA_PATH", "CUDAHOSTCXX")


@dataclass(frozen=True)
class DebugBuildOptions:
    cmake: str
    source_directory: Path
    generator: str
    project_preset: str | None
    """A preset from the project's own CMakePresets.json, which the other options add to."""
    cache_variables: dict[str, str]
    """A name may end in `:TYPE`, as after -D."""
    environment: dict[str, str]
    python_directory: str | None
    """The bin directory of the virtual environment that cindex made for the profile, if any."""
    dependency_manager: DependencyManager
    fallback_architecture: str
    """Replaces the project's GPU architecture if that is unusable. Empty if nothing may."""


def debug_build_options(context: Context) -> DebugBuildOptions:
    """Return the options that configure a Debug build. The caller holds the workspace lock."""
    if not (in_project := cmake_context(context)):
        raise CindexError(
            f"{context.workspace.root} has no CMakeLists.txt.", "Name the checkout with -C DIR."
        )
    context = in_project
    profile = choose_profile(context)
    directory = BuildDirectory.of(context)
    dependency_manager = DependencyManager(context, profile.mirrors if profile else {})
    tools = ConfigureTools(context, profile, dependency_manager)
    cache = read_cache(directory.path)
    preset = configure_command.project_preset_name(context, profile)
    preset_listing = ""
    if preset:
        preset_listing = configure_command.describe_project_preset(context, tools.cmake, preset)
    # Treat the directory as one that cindex owns (`is_managed`). For a directory named with -B,
    # the command would otherwise omit the options that are already in its cache.
    fresh_directory = BuildDirectory(directory.path, is_managed=True)
    user_variables = configure_command.user_cache_variables(
        context, fresh_directory, preset_listing
    )
    profile_preset = None
    if profile and profile.presets:
        # Only the cache tells whether `cindex build` found CUDA but had to turn it off.
        cuda_option = {name: value for name, value in cache.items() if name == profile.cuda_switch}
        chosen = cuda_option | user_variables
        profile_preset = candidate_presets(context, profile, tools.toolkit, chosen)[0]
    configure = configure_command.compose_command(
        context, fresh_directory, tools, profile, profile_preset, user_variables
    )

    command_variables = dict(
        flag[2:].split("=", 1) for flag in configure.options if flag.startswith("-D")
    )
    compiler_variables = {
        name: cache[name] for name in _COMPILER_VARIABLES if isabs(cache.get(name, ""))
    }
    cuda_sources = project_files(context.workspace.root, (".cu",))
    uses_cuda = "CMAKE_CUDA_COMPILER" in compiler_variables or any(cuda_sources)
    if uses_cuda:
        compiler_variables = _cuda_variables(tools, configure.environment) | compiler_variables
    # Highest priority first: the user's explicit options, the cache of a -B directory, cindex's
    # configure command, and the compilers that were detected.
    variables = (
        _without(compiler_variables, *user_variables, *without_cache_types(command_variables))
        | command_variables
        | _without(_options_in_user_cache(directory), *user_variables)
    )
    may_replace_architecture = uses_cuda and not user_chose_architecture(context)
    fallback_architecture = tools.architecture if may_replace_architecture else ""
    if fallback_architecture and FORCED_ARCHITECTURE in cache:  # `cindex build` needed it.
        variables |= forced_architecture_variables(context, fallback_architecture)
    build_types = [name for name in variables if name.startswith("CMAKE_BUILD_TYPE")]
    python = tools.python_with_requirements
    return DebugBuildOptions(
        cmake=configure.cmake,
        source_directory=source_directory(context),
        generator="Ninja" if context.host.which("ninja") else "Unix Makefiles",
        project_preset=preset,
        cache_variables={"CMAKE_BUILD_TYPE": "Debug", **_without(variables, *build_types)},
        environment=_without(configure.environment, *_REPLACED_ENVIRONMENT),
        python_directory=dirname(python) if python and python != tools.python.executable else None,
        dependency_manager=dependency_manager,
        fallback_architecture=fallback_architecture,
    )


def _without(variables: dict[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in names}


def _cuda_variables(tools: ConfigureTools, environment: dict[str, str]) -> dict[str, str]:
    if not tools.toolkit:
        return {}
    variables = {
        "CMAKE_CUDA_COMPILER": tools.toolkit.nvcc,
        "CMAKE_CUDA_HOST_COMPILER": environment.get("CUDAHOSTCXX", ""),
        "CMAKE_CUDA_ARCHITECTURES": tools.architecture,
        "CMAKE_CUDA_FLAGS_DEBUG": "-g -G",
        "CUDAToolkit_ROOT": tools.toolkit.root,
    }
    return {name: value for name, value in variables.items() if value}


def _options_in_user_cache(directory: BuildDirectory) -> dict[str, str]:
    """The option() values and untyped -D values in the cache of a directory named with -B."""
    if directory.is_managed:
        return {}
    return {
        name: value
        for name, kind, value in cache_entries(directory.path)
        if kind == "UNINITIALIZED" or (kind == "BOOL" and not name.startswith("CMAKE_"))
    }
