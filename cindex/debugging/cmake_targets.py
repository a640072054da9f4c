"""Lists the executables of a CMake project, and builds one of them for debugging."""

import difflib
import os
import re
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.cmake.architecture import forced_architecture_variables
from cindex.buildsystems.cmake.build_directory import BuildDirectory
from cindex.buildsystems.cmake.codemodel import (
    CodemodelConfiguration,
    CodemodelTarget,
    read_codemodel,
)
from cindex.buildsystems.cmake.failures import UNUSABLE_ARCHITECTURE
from cindex.context import Context
from cindex.debugging.cmake_options import DebugBuildOptions
from cindex.debugging.session import debug_directory, run_in_terminal
from cindex.deps import redact


def list_executables(build_directory: Path) -> list[CodemodelTarget]:
    """The executables of a configured build, those defined nearest the source root first."""
    configurations = read_codemodel(build_directory).configurations or (CodemodelConfiguration(),)
    configuration = next((c for c in configurations if c.name == "Debug"), configurations[0])
    targets = configuration.read_targets(build_directory)
    executables = (target for target in targets if target.type == "EXECUTABLE")
    return sorted(executables, key=lambda each: (len(Path(each.paths.source).parts), each.name))


def find_executable(executables: list[CodemodelTarget], name: str) -> CodemodelTarget:
    names = [target.name for target in executables]
    if name in names:
        return executables[names.index(name)]
    next_step = "It defines no executables with the current CMake options."
    if similar := difflib.get_close_matches(name, names, 10) or names[:10]:
        next_step = f"Name one of its executables, such as {', '.join(similar)}."
    raise CindexError(f"The project has no executable named {name}.", next_step)


def executable_link(context: Context, name: str) -> Path:
    """A fixed path for launch.json. The real path is unknown until a Debug build is configured."""
    return debug_directory(context) / "targets.d" / name


def build_executable(context: Context, options: DebugBuildOptions, name: str) -> CodemodelTarget:
    """Build the target in a Debug directory of its own, and point `executable_link` at it.

    The directory that `cindex build` configures is set up for indexing, and cannot compile.
    """
    directory = BuildDirectory(debug_directory(context) / "cmake.d", is_managed=True)
    environment = {**options.environment, **options.dependency_manager.cmake_setup().environment}
    _configure_if_options_changed(context, options, directory, environment)
    target = find_executable(list_executables(directory.path), name)
    command = [options.cmake, "--build", str(directory.path), "--config", "Debug", "--target", name]
    command += ["-j", str(context.settings.jobs or os.cpu_count())]
    if run_in_terminal(context, command, environment) != 0:
        raise CindexError(f"CMake could not build {name}.", "Correct the errors above.")
    link = executable_link(context, name)
    executable = directory.path / context.host.to_local(target.artifacts[0].path)
    context.host.run(["mkdir", "-p", str(link.parent)])
    context.host.run(["ln", "-sfn", os.path.relpath(executable, link.parent), str(link)])
    return target


def _configure_if_options_changed(
    context: Context, options: DebugBuildOptions, directory: BuildDirectory, env: dict[str, str]
) -> None:
    """An edited CMakeLists.txt needs no check, because the build tool reruns CMake for it."""
    preset = options.project_preset
    command = [options.cmake, "-S", str(options.source_directory), "-B", str(directory.path)]
    command += [f"--preset={preset}"] if preset else ["-G", options.generator]
    command += [f"-D{name}={value}" for name, value in options.cache_variables.items()]
    digest_file = directory.path / "cindex-options"
    options_digest = fingerprint(command, options.environment)
    cmake_cache = str(directory.cache_file)  # With SSH, it may exist only on the remote host.
    if read_cache_file(digest_file, str) == options_digest and context.host.file_stamp(cmake_cache):
        return
    context.report.say(f"Configuring a Debug build in {directory.path}")
    directory.prepare()
    context.host.run(["rm", "-f", cmake_cache])
    result = context.host.run(command, environment=env)
    architecture = options.fallback_architecture
    # CMake wraps the lines of an error message.
    is_unusable = re.search(UNUSABLE_ARCHITECTURE, " ".join(result.output.split()))
    if not result.ok and architecture and is_unusable:
        context.report.say(f"The project names no usable GPU architecture; using sm_{architecture}")
        variables = forced_architecture_variables(context, architecture)
        command += [f"-D{name}={value}" for name, value in variables.items()]
        context.host.run(["rm", "-f", cmake_cache])
        result = context.host.run(command, environment=env)
    if not result.ok:
        context.report.say(redact(result.output))
        raise CindexError("CMake could not configure the Debug build.", "Correct the errors above.")
    write_cache_file(digest_file, options_digest)
