"""`cindex completion`: prints a shell completion script, which shtab generates from the parser."""

from argparse import ArgumentParser, Namespace

import shtab

from cindex.cli import COMMANDS, create_parser

_COMPLETION_BY_METAVAR = {
    **dict.fromkeys(["FILE", "FILE.cu", "PATH", "SCRIPT", "SOURCE"], shtab.FILE),
    **dict.fromkeys(["DIR", "DIR_OR_URL"], shtab.DIRECTORY),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = 'For bash, add this line to ~/.bashrc: eval "$(cindex completion bash)"'
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell to complete in")


def run(arguments: Namespace) -> int:
    parser = create_parser(COMMANDS)
    _complete_paths(parser)
    print(shtab.complete(parser, arguments.shell))
    return 0


def _complete_paths(parser: ArgumentParser) -> None:
    """Marks the arguments that take a path, in this parser and in its subcommands."""
    for action in parser._actions:
        if completion := _COMPLETION_BY_METAVAR.get(str(action.metavar)):
            action.complete = completion  # type: ignore[attr-defined]
        if isinstance(action.choices, dict):
            for subcommand in action.choices.values():
                _complete_paths(subcommand)
