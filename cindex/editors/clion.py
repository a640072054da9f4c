"""CLion: a CMake preset with what cindex found, and the values for its toolchain dialog."""

import shlex
from typing import Any

from cindex.context import Context
from cindex.debugging.cmake_setup import DebugSetup, debug_setup
from cindex.editors.files import EditorChanges
from cindex.hosts.host import RemoteLaunch

_FILE = "CMakeUserPresets.json"
_PRESET = "cindex-debug"
_TOOLCHAIN = "cindex"
_SCHEMA = 3  # CMake 3.21.
_FIRST_WITH_BUILD_PRESETS = 2


def set_up(context: Context, plan: EditorChanges) -> str:
    if not (context.workspace.root / "CMakeLists.txt").is_file():
        return (
            "This is not a CMake project, so there are no presets to write. In CLion, choose "
            f"File | Open, pick {context.workspace.database}, and open it as a project."
        )
    setup = debug_setup(context)
    wanted: dict[str, Any] = {"version": _SCHEMA, "configurePresets": [_preset(context, setup)]}
    if plan.current(_FILE).get("version") != _FIRST_WITH_BUILD_PRESETS - 1:
        wanted["buildPresets"] = [{"name": _PRESET, "configurePreset": _PRESET}]
    plan.merge_json(_FILE, wanted)
    enable = f"Next: in Settings | Build, Execution, Deployment | CMake, enable {_PRESET}."
    entrance = context.host.remote_launch()
    return f"{_toolchain(context, setup, entrance)}\n{enable}" if entrance else enable


def _preset(context: Context, setup: DebugSetup) -> dict[str, Any]:
    root = context.host.to_remote(str(context.workspace.root))

    def text(value: str) -> str:
        """A `$` would start a macro."""
        pieces = context.host.to_remote(value).split(f"{root}/")
        return "${sourceDir}/".join(piece.replace("$", "${dollar}") for piece in pieces)

    variables: dict[str, object] = {}
    for typed_name, value in setup.variables.items():
        name, _, kind = typed_name.partition(":")
        variables[name] = {"type": kind, "value": text(value)} if kind else text(value)
    environment = {name: text(value) for name, value in setup.environment.items()}
    if setup.extra_path:
        environment["PATH"] = ":".join(["$penv{PATH}", *map(text, setup.extra_path)])
    preset = {
        "name": _PRESET,
        "displayName": "Debug, with what cindex found",
        **({"inherits": setup.preset} if setup.preset else {}),
        "generator": setup.generator,
        "binaryDir": "${sourceDir}/cmake-build-" + _PRESET,
        "cacheVariables": variables,
        "environment": environment,
    }
    remote = {"vendor": {"jetbrains.com/clion": {"toolchain": _TOOLCHAIN}}}
    return preset | remote if context.host.is_remote else preset


def _toolchain(context: Context, setup: DebugSetup, entrance: RemoteLaunch) -> str:
    host, root = context.host, str(context.workspace.root)
    values: dict[str, str | None] = {
        "Name": _TOOLCHAIN,
        **_connection(context, entrance),
        "Path mapping": f"{root} -> {host.to_remote(root)}",
        "CMake": setup.cmake,
        "Build Tool": host.which("ninja") or host.which("make"),
        "C Compiler": setup.variables.get("CMAKE_C_COMPILER") or host.which("cc"),
        "C++ Compiler": setup.variables.get("CMAKE_CXX_COMPILER") or host.which("c++"),
        "Debugger": host.which("gdb"),
    }
    rows = (f"  {name:<14}{value or '(none: install it there)'}" for name, value in values.items())
    return "\n".join(
        ["In Settings | Build, Execution, Deployment | Toolchains, add one with:", *rows]
    )


def _connection(context: Context, entrance: RemoteLaunch) -> dict[str, str | None]:
    settings = context.settings
    if settings.ssh:
        return {"Type": "Remote Host", "Credentials": settings.ssh}
    if entrance.image:
        mounts = (["-v", f"{here}:{there}"] for there, here in entrance.directories.items())
        return {
            "Type": "Docker",
            "Server": entrance.engine,
            "Image": entrance.image,
            "Run options": " ".join(["--cap-add=SYS_PTRACE", *map(shlex.join, mounts)]),
        }
    return {"Type": "Docker or Remote Host, whichever the --exec prefix reaches"}
