"""The command line and environment of one configure, from the settings and the profile."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import dirname

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import BuildDirectory, is_true, without_cache_types
from cindex.buildsystems.cmake.presets import Preset, expand, standard_macros
from cindex.buildsystems.cmake.profiles import Profile
from cindex.buildsystems.cmake.tools import ConfigureTools
from cindex.buildsystems.wheels import cmake_environment
from cindex.context import Context
from cindex.hosts import Host
from cindex.hosts.upload import upload_file
from cindex.toolchain.programs import find_program

_PYTHON_VARIABLES = ("Python_EXECUTABLE", "Python3_EXECUTABLE", "PYTHON_EXECUTABLE")


@dataclass
class Invocation:
    cmake: str
    options: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    extra_path: list[str] = field(default_factory=list)
    """Directories to put at the end of PATH."""

    def environment_with(self, supplied: Mapping[str, str], host: Host) -> dict[str, str]:
        environment = {**self.environment, **supplied}
        path = environment.get("PATH", host.environment.get("PATH", ""))
        return environment | {"PATH": ":".join(filter(None, [path, *self.extra_path]))}


def own_preset(context: Context, profile: Profile | None) -> str | None:
    """The value of --preset, unless it names one of the profile's."""
    name = context.settings.preset
    return None if profile and any(each.name == name for each in profile.presets) else name


def describe_own_preset(context: Context, cmake: str, name: str) -> str:
    """CMake's own listing of the variables that a preset of the project's sets."""
    ask = [cmake, "-S", str(context.workspace.root), f"--preset={name}", "-N"]
    return context.host.probe([*ask, "--log-level=VERBOSE"]).output  # CMake 4 is silent otherwise.


def candidate_presets(
    context: Context, profile: Profile, tools: ConfigureTools, given: dict[str, str]
) -> list[Preset]:
    """The profile's preset to use, and after it the one to fall back to if CUDA won't do."""
    if named := [each for each in profile.presets if each.name == context.settings.preset]:
        return named
    switch = profile.cuda_switch or ""
    with_cuda = [each for each in profile.presets if is_true(each.variables.get(switch, ""))][:1]
    without = [each for each in profile.presets if not is_true(each.variables.get(switch, ""))][:1]
    if switch in given:
        return (with_cuda if is_true(given[switch]) else without) or profile.presets[:1]
    return (with_cuda + without if with_cuda and tools.toolkit else without) or with_cuda


def given_variables(
    context: Context, directory: BuildDirectory, preset_listing: str
) -> dict[str, str]:
    """What the user has decided already, which a profile must leave alone."""
    variables = preset_listing.partition("Preset environment variables")[0]
    of_preset = dict(re.findall(r'^  ([^:=\s]+)(?::\w+)?="(.*)"$', variables, re.MULTILINE))
    return directory.kept_options() | of_preset | without_cache_types(context.settings.define)


def compose(
    context: Context,
    directory: BuildDirectory,
    tools: ConfigureTools,
    profile: Profile | None,
    preset: Preset | None,
    given: dict[str, str],
) -> Invocation:
    host, settings, kept = context.host, context.settings, directory.kept_options()
    invocation = Invocation(
        tools.cmake, ["-S", str(context.workspace.root), "-B", str(directory.path)]
    )
    if name := own_preset(context, profile):
        invocation.options.append(f"--preset={name}")
    if kept:
        # Another release would rewrite the directory, and make the user's next build start over.
        if host.exists(theirs := kept.get("CMAKE_COMMAND", "")):
            invocation.cmake = theirs
        if settings.preset and "CMAKE_GENERATOR" in kept:
            invocation.options.append(f"-G{kept['CMAKE_GENERATOR']}")
    elif host.is_remote and not host.which("ninja"):
        invocation.environment["CMAKE_GENERATOR"] = "Unix Makefiles"  # Our ninja is not there.
    elif directory.is_ours or not host.environment.get("CMAKE_GENERATOR"):
        invocation.environment["CMAKE_GENERATOR"] = "Ninja"  # A preset's generator wins over this.
        if not host.which("ninja"):
            invocation.extra_path.append(dirname(find_program(host, "ninja")))
    # CMake 4 otherwise refuses a project, or a dependency, written for 3.4 or older.
    if directory.is_ours or not kept:  # It would stay in the cache of a directory that did without.
        invocation.environment["CMAKE_POLICY_VERSION_MINIMUM"] = "3.5"
    invocation.environment |= tools.cuda_environment()
    invocation.environment |= cmake_environment(context)
    variables = {}
    if settings.python and tools.equipped_python:
        variables = dict.fromkeys(_PYTHON_VARIABLES, tools.equipped_python)
    if profile and preset:
        unset = {
            key: text
            for key, text in preset.environment.items()
            if not host.environment.get(key) or f"env{{{key}}}" in text
        }
        invocation.environment |= _expanded(context, tools, profile, preset, unset)
        # An existing directory gets even the options that it lacks only when --project asks for it.
        if not kept or settings.project:
            open_ones = {key: value for key, value in preset.variables.items() if key not in given}
            variables |= _expanded(context, tools, profile, preset, open_ones)
    variables = {key: value for key, value in variables.items() if key not in given}
    variables |= {**settings.define, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    invocation.options += [f"-D{key}={value}" for key, value in variables.items()]
    return invocation


def _expanded(
    context: Context,
    tools: ConfigureTools,
    profile: Profile,
    preset: Preset,
    values: dict[str, str],
) -> dict[str, str]:
    """Without the values that stand for something that wasn't found: CMake then searches."""
    source = Path(context.host.to_remote(str(context.workspace.root)))
    file = upload_file(context.host, profile.path, context.workspace.state)
    standard = standard_macros(source, file, preset)

    def macro(name: str) -> str:
        value = standard[name] if name in standard else tools.macro(name)
        if value is None:
            raise CindexError(
                f"The profile {profile.path} uses the unknown macro ${{{name}}}.",
                "Correct it; docs/profiles.md lists the macros.",
            )
        return value

    results = {key: expand(text, macro, context.host.environment) for key, text in values.items()}
    return {key: result for key, result in results.items() if result or not values[key]}
