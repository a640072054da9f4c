"""`cindex ide`."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext

from cindex.cli.options import add_settings, context_of
from cindex.editors import clion, nvim, vscode
from cindex.editors.files import EditorChanges

_EDITORS = {
    "vscode": "merge settings, tasks and launches into .vscode/",
    "clion": "write CMakeUserPresets.json, and print the toolchain's values",
    "nvim": "write .nvim.lua",
}


def add_arguments(parser: ArgumentParser) -> None:
    editors = parser.add_subparsers(dest="editor", metavar="EDITOR", required=True)
    for name, summary in _EDITORS.items():
        editor = editors.add_parser(name, help=summary, description=summary)
        editor.add_argument("--dry-run", action="store_true", help="show the difference instead")
        add_settings(editor, "python", "clangd", "path_map")
        if name == "vscode":
            for flag, summary in (
                ("--module", "a package that the interpreter must have (default: recognised)"),
                ("--target", "a CMake executable to write a launch for (default: the first ten)"),
            ):
                editor.add_argument(flag, action="append", default=[], metavar="NAME", help=summary)


def run(arguments: Namespace) -> int:
    with context_of(arguments) as context:
        say, workspace = context.report.say, context.workspace
        with nullcontext() if arguments.dry_run else workspace.writing(say):
            plan = EditorChanges(workspace, context.report)
            if arguments.editor == "vscode":
                advice = vscode.set_up(context, plan, arguments.module, arguments.target)
            else:
                advice = (clion if arguments.editor == "clion" else nvim).set_up(context, plan)
            if arguments.dry_run:
                print(plan.difference(), end="")
                return 0
            plan.carry_out()
        print(advice)
    return 0
