"""Sets up VS Code: settings, recommended extensions, tasks and launch configurations.

`python`, `operators` and `native` choose the tasks and launch configurations ("launches") that suit
the project, and `entries` collects them. `extension` is the client of `cindex lsp`.
"""

from collections.abc import Sequence
from typing import Any

from cindex.context import Context
from cindex.editors.changes import EditorChanges
from cindex.editors.programs import CLANGD_OPTIONS, clangd_path
from cindex.editors.project_features import ProjectFeatures
from cindex.editors.vscode.entries import VsCodeEntries
from cindex.editors.vscode.native import add_cmake_launches, add_cuda_launches
from cindex.editors.vscode.operators import add_operator_launches
from cindex.editors.vscode.python import add_python_launches

_CLANGD_EXTENSION = "llvm-vs-code-extensions.vscode-clangd"
_EXTENSION_FOR_LAUNCH_TYPE = {
    "cppdbg": "ms-vscode.cpptools",
    "debugpy": "ms-python.debugpy",
    "cuda-gdb": "nvidia.nsight-vscode-edition",
}
_BACKGROUND_TASK_ON_OPEN = {
    "isBackground": True,
    "runOptions": {"runOn": "folderOpen"},
    "presentation": {"reveal": "never"},
}


def set_up(
    context: Context, changes: EditorChanges, features: ProjectFeatures, targets: Sequence[str]
) -> str:
    """Add the files of .vscode/ to `changes`, and return the instructions for the user."""
    entries = VsCodeEntries(context)
    entries.add_task("watch", ["watch"], **_BACKGROUND_TASK_ON_OPEN)
    if features.python:
        add_python_launches(context, entries, features.python, features.frameworks)
        add_operator_launches(context, entries, features.python, features.has_cuda)
    if features.has_cuda:
        add_cuda_launches(context, entries, features.python)
    add_cmake_launches(context, entries, targets)
    launch_types = dict.fromkeys(launch["type"] for launch in entries.launches)
    extensions = [_CLANGD_EXTENSION, *(_EXTENSION_FOR_LAUNCH_TYPE[name] for name in launch_types)]
    launch_file = {"version": "0.2.0", "configurations": entries.launches}
    if entries.compounds:
        launch_file["compounds"] = entries.compounds
    tasks_file = {"version": "2.0.0", "tasks": entries.tasks}
    if entries.task_inputs:
        tasks_file["inputs"] = entries.task_inputs
    changes.merge_json(".vscode/settings.json", _settings(context, features.has_cuda))
    changes.merge_json(".vscode/extensions.json", {"recommendations": extensions})
    changes.merge_json(".vscode/tasks.json", tasks_file)
    changes.merge_json(".vscode/launch.json", launch_file if entries.launches else {})
    return "Next: open the checkout, install the recommended extensions, and allow automatic tasks."


def _settings(context: Context, has_cuda: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if clangd := clangd_path(context):  # Otherwise the extension offers to download clangd.
        settings["clangd.path"] = clangd
    # Without this directory, clangd finds no database for a header outside the checkout.
    settings["clangd.arguments"] = [*CLANGD_OPTIONS, "--compile-commands-dir=${workspaceFolder}"]
    settings["C_Cpp.intelliSenseEngine"] = "disabled"  # Only the debugger of cpptools is needed.
    settings["files.watcherExclude"] = {"**/.cindex/**": True, "**/.cache/clangd/**": True}
    if has_cuda:
        settings["files.associations"] = {"*.cu": "cuda-cpp", "*.cuh": "cuda-cpp"}
    return settings
