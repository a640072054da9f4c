"""VS Code: settings, recommended extensions, tasks and launches."""

from collections.abc import Sequence
from typing import Any

from cindex.context import Context
from cindex.editors.files import EditorChanges
from cindex.editors.programs import CLANGD_OPTIONS, clangd_path
from cindex.editors.traits import Traits, traits_of
from cindex.editors.vscode.entries import Entries, cindex_task
from cindex.editors.vscode.native import add_cuda, add_targets
from cindex.editors.vscode.python import add_python

_CLANGD_EXTENSION = "llvm-vs-code-extensions.vscode-clangd"
_EXTENSION_OF_TYPE = {
    "cppdbg": "ms-vscode.cpptools",
    "debugpy": "ms-python.debugpy",
    "cuda-gdb": "nvidia.nsight-vscode-edition",
}


def set_up(
    context: Context, plan: EditorChanges, modules: Sequence[str], targets: Sequence[str]
) -> str:
    traits, entries = traits_of(context, modules), Entries()
    entries.tasks.append(_watch_task())
    if traits.python:
        add_python(context, entries, traits.python, traits.frameworks)
    if traits.has_cuda:
        add_cuda(context, entries, traits.python)
    add_targets(context, entries, targets)
    types = dict.fromkeys(launch["type"] for launch in entries.launches)
    extensions = [_CLANGD_EXTENSION, *(_EXTENSION_OF_TYPE[each] for each in types)]
    launches = {"configurations": entries.launches, "compounds": entries.compounds}
    launches = {key: listed for key, listed in launches.items() if listed}
    plan.merge_json(".vscode/settings.json", _settings(context, traits))
    plan.merge_json(".vscode/extensions.json", {"recommendations": extensions})
    plan.merge_json(".vscode/tasks.json", {"version": "2.0.0", "tasks": entries.tasks})
    plan.merge_json(".vscode/launch.json", {"version": "0.2.0", **launches} if launches else {})
    return (
        "Next: open the directory, install the recommended extensions, and allow automatic tasks."
    )


def _settings(context: Context, traits: Traits) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if clangd := clangd_path(context):  # Without one, the extension offers to fetch it.
        settings["clangd.path"] = clangd
    # Headers outside the directory, a wheel's for one, would otherwise find no database.
    settings["clangd.arguments"] = [*CLANGD_OPTIONS, "--compile-commands-dir=${workspaceFolder}"]
    settings["C_Cpp.intelliSenseEngine"] = "disabled"  # That extension is here for its debugger.
    settings["files.watcherExclude"] = {"**/.cindex/**": True, "**/.cache/clangd/**": True}
    if traits.has_cuda:
        settings["files.associations"] = {"*.cu": "cuda-cpp", "*.cuh": "cuda-cpp"}
    return settings


def _watch_task() -> dict[str, Any]:
    return cindex_task("watch", ["watch"], []) | {
        "isBackground": True,
        "runOptions": {"runOn": "folderOpen"},
        "presentation": {"reveal": "never"},
    }
