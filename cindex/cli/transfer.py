"""`cindex export` writes the index to a file, and `cindex import` builds from such a file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.report import Reporter, pluralize
from cindex.cli.build import add_build_settings, build_and_summarize
from cindex.cli.checkout import find_workspace
from cindex.cli.options import open_command_context
from cindex.store.exports import export_index, staged_import


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    if parser.get_default("command") == "import":
        parser.epilog = "This is a build that starts from FILE. Give the exported build's flags."
        add_build_settings(parser)
    else:
        parser.add_argument(
            "--format",
            choices=("cindex", "scip"),
            default="cindex",
            help="cindex (the default) is for `cindex import`; scip is for Sourcegraph and others",
        )


def run(arguments: Namespace) -> int:
    if arguments.file.is_dir():
        raise CindexError(f"{arguments.file} is a directory.", "Name a file.")
    if arguments.command == "export" and arguments.format == "scip":
        return _export_as_scip(arguments)
    with open_command_context(arguments) as context:
        if arguments.command == "export":
            export_index(context, arguments.file)
            context.report.say(f"Wrote {arguments.file}. `cindex import` reads it.")
            return 0
        if context.settings.no_index:
            raise CindexError("An import has to check the index.", "Leave out --no-index.")
        with staged_import(context, arguments.file) as install_index:
            return build_and_summarize(arguments, prepare=install_index)


def _export_as_scip(arguments: Namespace) -> int:
    from cindex.outputs.scip.export import export_scip  # Only this format needs protobuf.

    report = Reporter()
    written = export_scip(find_workspace(arguments), arguments.file, report)
    documents = pluralize(written.documents, "document")
    occurrences = pluralize(written.occurrences, "occurrence")
    report.say(f"Wrote {arguments.file}: {documents}, {occurrences}.")
    return 0
