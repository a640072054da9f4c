"""Sets up CLion: writes a CMake preset, and lists the values for the Toolchains dialog."""

import shlex
from typing import Any

from cindex.buildsystems.detection import cmake_context
from cindex.context import Context
from cindex.debugging.cmake_options import DebugBuildOptions, debug_build_options
from cindex.editors.changes import EditorChanges
from cindex.hosts.host import RemoteLaunch

_PRESETS_FILE = "CMakeUserPresets.json"
_PRESET_NAME = "cindex-debug"
_TOOLCHAIN_NAME = "cindex"
_SCHEMA_VERSION = 3  # Needs CMake 3.21.
_SCHEMA_WITHOUT_BUILD_PRESETS = 1


def set_up(context: Context, changes: EditorChanges) -> str:
    """Add the preset to `changes`, and return the instructions for the user."""
    if not cmake_context(context):
        return (
            "This is not a CMake project, so there are no presets to write. In CLion, choose "
            f"File | Open, pick {context.workspace.database}, and open it as a project."
        )
    options = debug_build_options(context)
    preset = _configure_preset(context, options)
    presets: dict[str, Any] = {"version": _SCHEMA_VERSION, "configurePresets": [preset]}
    presets_file = context.workspace.relative(str(options.source_directory / _PRESETS_FILE))
    if changes.existing_json(presets_file).get("version") != _SCHEMA_WITHOUT_BUILD_PRESETS:
        presets["buildPresets"] = [{"name": _PRESET_NAME, "configurePreset": _PRESET_NAME}]
    changes.merge_json(presets_file, presets)
    next_step = f"Next: in Settings | Build, Execution, Deployment | CMake, enable {_PRESET_NAME}."
    if remote := context.host.remote_launch():
        return f"{_toolchain_instructions(context, options, remote)}\n{next_step}"
    return next_step


def _configure_preset(context: Context, options: DebugBuildOptions) -> dict[str, Any]:
    root = context.host.to_remote(str(options.source_directory))

    def preset_string(value: str) -> str:
        """Spell the source directory as ${sourceDir}, and escape `$`, which would start a macro."""
        pieces = context.host.to_remote(value).split(f"{root}/")
        return "${sourceDir}/".join(piece.replace("$", "${dollar}") for piece in pieces)

    variables: dict[str, object] = {}
    for typed_name, value in options.cache_variables.items():
        name, _, cache_type = typed_name.partition(":")
        text = preset_string(value)
        variables[name] = {"type": cache_type, "value": text} if cache_type else text
    environment = {name: preset_string(value) for name, value in options.environment.items()}
    if options.python_directory:
        environment["PATH"] = "$penv{PATH}:" + preset_string(options.python_directory)
    preset = {
        "name": _PRESET_NAME,
        "displayName": "Debug, with what cindex found",
        **({"inherits": options.project_preset} if options.project_preset else {}),
        "generator": options.generator,
        "binaryDir": "${sourceDir}/cmake-build-" + _PRESET_NAME,
        "cacheVariables": variables,
        "environment": environment,
    }
    if context.host.remote_launch():
        preset["vendor"] = {"jetbrains.com/clion": {"toolchain": _TOOLCHAIN_NAME}}
    return preset


def _toolchain_instructions(
    context: Context, options: DebugBuildOptions, remote: RemoteLaunch
) -> str:
    host = context.host
    root = str(context.workspace.root)
    fields: dict[str, str | None] = {
        "Name": _TOOLCHAIN_NAME,
        **_connection_fields(context, remote),
        "Path mapping": f"{root} -> {host.to_remote(root)}",
        "CMake": options.cmake,
        "Build Tool": host.which("ninja") or host.which("make"),
        "C Compiler": options.cache_variables.get("CMAKE_C_COMPILER") or host.which("cc"),
        "C++ Compiler": options.cache_variables.get("CMAKE_CXX_COMPILER") or host.which("c++"),
        "Debugger": host.which("gdb"),
    }
    missing = f"(not found: install it {host.location_phrase})"
    rows = "\n".join(f"  {name:<14}{value or missing}" for name, value in fields.items())
    return f"In Settings | Build, Execution, Deployment | Toolchains, add this toolchain:\n{rows}"


def _connection_fields(context: Context, remote: RemoteLaunch) -> dict[str, str | None]:
    if context.settings.ssh:
        return {"Type": "Remote Host", "Credentials": context.settings.ssh}
    if remote.image:
        run_options = ["--cap-add=SYS_PTRACE"]
        for remote_directory, local_directory in remote.directories.items():
            run_options += ["-v", f"{local_directory}:{remote_directory}"]
        return {
            "Type": "Docker",
            "Server": remote.engine,
            "Image": remote.image,
            "Run options": shlex.join(run_options),
        }
    return {"Type": "Docker or Remote Host, whichever the --exec prefix reaches"}
