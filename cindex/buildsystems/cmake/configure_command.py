"""Composes the command line and environment of CMake's configure step.

A preset comes either from the project's CMakePresets.json, and is passed to CMake by name, or from
a profile (cindex's presets file for a known project), and is expanded into -D options.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import BuildDirectory, without_cache_types
from cindex.buildsystems.cmake.presets import Preset, expand_macros, standard_macros
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.cmake.scikit_build import scikit_build_variables
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.buildsystems.protocol import source_directory
from cindex.buildsystems.wheels import cmake_environment
from cindex.context import Context
from cindex.hosts import Host
from cindex.hosts.upload import upload_file
from cindex.toolchain.programs import find_program

_PYTHON_VARIABLES = ("Python_EXECUTABLE", "Python3_EXECUTABLE", "PYTHON_EXECUTABLE")


@dataclass
class ConfigureCommand:
    cmake: str
    options: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    extra_path: list[str] = field(default_factory=list)
    """Directories to put at the end of PATH."""

    def environment_with(self, overrides: Mapping[str, str], host: Host) -> dict[str, str]:
        environment = {**self.environment, **overrides}
        path = environment.get("PATH", host.environment.get("PATH", ""))
        return environment | {"PATH": ":".join(filter(None, [path, *self.extra_path]))}


def project_preset_name(context: Context, profile: Profile | None) -> str | None:
    """The value of --preset, unless it names one of the profile's presets."""
    name = context.settings.preset
    return None if profile and any(preset.name == name for preset in profile.presets) else name


def describe_project_preset(context: Context, cmake: str, name: str) -> str:
    """CMake's listing of the variables that one of the project's presets sets."""
    command = [cmake, "-S", str(source_directory(context)), f"--preset={name}", "-N"]
    # At the default log level, CMake 4 prints nothing.
    return context.host.probe([*command, "--log-level=VERBOSE"]).output


def user_cache_variables(
    context: Context, directory: BuildDirectory, preset_listing: str
) -> dict[str, str]:
    """The variables from the user's cache, --preset and -D, which a profile must not override."""
    listing = preset_listing.partition("Preset environment variables")[0]
    from_preset = dict(re.findall(r'^  ([^:=\s]+)(?::\w+)?="(.*)"$', listing, re.MULTILINE))
    return directory.existing_cache() | from_preset | without_cache_types(context.settings.define)


def compose_command(
    context: Context,
    directory: BuildDirectory,
    tools: ConfigureTools,
    profile: Profile | None,
    preset: Preset | None,
    user_variables: dict[str, str],
) -> ConfigureCommand:
    """The command that configures `directory`. `preset` is one of the profile's presets."""
    host, settings, source = context.host, context.settings, source_directory(context)
    existing_cache = directory.existing_cache()
    command = ConfigureCommand(tools.cmake, ["-S", str(source), "-B", str(directory.path)])
    if name := project_preset_name(context, profile):
        command.options.append(f"--preset={name}")
    if existing_cache:
        # Keep to the CMake that made the directory. Another release would cause a full rebuild.
        if host.exists(original_cmake := existing_cache.get("CMAKE_COMMAND", "")):
            command.cmake = original_cmake
        if settings.preset and "CMAKE_GENERATOR" in existing_cache:
            command.options.append(f"-G{existing_cache['CMAKE_GENERATOR']}")
    elif not host.bundled_program_paths("ninja") and not host.which("ninja"):
        command.environment["CMAKE_GENERATOR"] = "Unix Makefiles"  # A remote host without Ninja.
    elif directory.is_managed or not host.environment.get("CMAKE_GENERATOR"):
        command.environment["CMAKE_GENERATOR"] = "Ninja"  # A preset's generator wins over this.
        if not host.which("ninja"):
            command.extra_path.append(dirname(find_program(host, "ninja")))
    # Without this variable, CMake 4 refuses a project or dependency written for 3.4 or older. With
    # an existing cache, the project evidently does not need it, and CMake would store it there.
    if not existing_cache:
        command.environment["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"
    command.environment |= tools.cuda_environment() | cmake_environment(context)
    variables = {}
    if settings.python and tools.python_with_requirements:
        variables = dict.fromkeys(_PYTHON_VARIABLES, tools.python_with_requirements)
    if tools.python_package and not existing_cache:
        variables |= scikit_build_variables(context, tools.python_package, tools.package_python)
    if profile and preset:
        # The user's environment wins, unless the preset extends it, as in `$env{PATH}:/opt/bin`.
        environment = {
            key: value
            for key, value in preset.environment.items()
            if not host.environment.get(key) or f"env{{{key}}}" in value
        }
        command.environment |= _expand_values(context, tools, profile, preset, environment)
        # A profile adds variables to an existing cache only if --project asks for the profile.
        if not existing_cache or settings.project:
            unset = _without(preset.variables, user_variables)
            variables |= _expand_values(context, tools, profile, preset, unset)
    variables = _without(variables, user_variables) | settings.define
    variables["CMAKE_EXPORT_COMPILE_COMMANDS"] = "ON"
    command.options += [f"-D{key}={value}" for key, value in variables.items()]
    return command


def _without(variables: dict[str, str], excluded: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in variables.items() if key not in excluded}


def _expand_values(
    context: Context, tools: ConfigureTools, profile: Profile, preset: Preset, texts: dict[str, str]
) -> dict[str, str]:
    """Expand `${macros}` in `texts`. Drop a value that becomes empty, to keep CMake's default."""
    host = context.host
    source = Path(host.to_remote(str(source_directory(context))))
    profile_file = upload_file(host, profile.path, context.workspace.state)
    standard = standard_macros(source, profile_file, preset)

    def look_up(name: str) -> str:
        value = standard[name] if name in standard else tools.macro_value(name)
        if value is None:
            raise CindexError(
                f"The profile {profile.path} uses the unknown macro ${{{name}}}.",
                "Correct the profile; docs/profiles.md lists the macros.",
            )
        return value

    expanded = {key: expand_macros(text, look_up, host.environment) for key, text in texts.items()}
    return {key: value for key, value in expanded.items() if value or not texts[key]}
