"""The command `cindex ide`, which sets up an editor for the checkout."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from cindex.cli.options import add_setting_flags, open_command_context
from cindex.editors import clion, nvim, vscode
from cindex.editors.changes import EditorChanges
from cindex.editors.project_features import detect_features
from cindex.editors.vscode.extension import find_code, install_extension

_EDITORS = {
    "vscode": "merge settings, tasks and launches into .vscode/, and install an extension",
    "clion": "write CMakeUserPresets.json, and print the values for a remote toolchain",
    "nvim": "write .nvim.lua",
}
_VSCODE_OPTIONS = {
    "--module": "a package that the Python interpreter must have (default: detected)",
    "--target": "a CMake executable to set up debugging for (default: the ten nearest the root)",
}


def add_arguments(parser: ArgumentParser) -> None:
    editors = parser.add_subparsers(dest="editor", metavar="EDITOR", required=True)
    for name, summary in _EDITORS.items():
        editor = editors.add_parser(name, help=summary, description=summary)
        editor.add_argument("--dry-run", action="store_true", help="print a diff and write nothing")
        add_setting_flags(editor, "python", "clangd", "path_map")
    vscode_parser = editors.choices["vscode"]
    for flag, summary in _VSCODE_OPTIONS.items():
        vscode_parser.add_argument(flag, action="append", default=[], metavar="NAME", help=summary)
    summary = "the command that installs cindex's extension, or `none` (default: code)"
    vscode_parser.add_argument("--code", metavar="PROGRAM", help=summary)


def run(arguments: Namespace) -> int:
    with open_command_context(arguments) as context:
        workspace, report = context.workspace, context.report
        needs_extension, code = False, None
        with nullcontext() if arguments.dry_run else workspace.writer_lock(report.say):
            changes = EditorChanges(workspace, report)
            if arguments.editor == "vscode":
                features = detect_features(context, arguments.module)
                needs_extension = arguments.code != "none" and bool(
                    features.python or arguments.code
                )
                code = find_code(workspace, arguments.code) if needs_extension else None
                instructions = vscode.set_up(context, changes, features, arguments.target)
            elif arguments.editor == "clion":
                instructions = clion.set_up(context, changes)
            else:
                instructions = nvim.set_up(context, changes)
            if arguments.dry_run:
                print(changes.unified_diff(), end="")
                return 0
            changes.apply()
        if needs_extension:
            install_extension(code, report)
        print(instructions)
    return 0
