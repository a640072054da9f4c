"""The command line. `main` parses the arguments, runs a command, and reports every failure.

Each command's module has `add_arguments(parser)`, and `run(arguments)`, which returns the status.
"""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import pairwise

from cindex import __version__
from cindex.base.errors import CindexError

# Each command's module and summary. Only the running command is imported, so queries start fast.
COMMANDS = {
    "build": ("build", "write compile_commands.json and the index, or bring them up to date"),
    "watch": ("watch", "keep the database, the index and a running clangd up to date"),
    "def": ("query", "where a symbol is defined"),
    "decl": ("query", "where a symbol is declared"),
    "refs": ("query", "where a symbol is used"),
    "callers": ("query", "who calls a function"),
    "callees": ("query", "what a function calls"),
    "derived": ("query", "the classes derived from a class, or the overrides of a method"),
    "bases": ("query", "the bases of a class, or the methods that a method overrides"),
    "members": ("query", "the members of a class, an enum or a namespace"),
    "show": ("query", "the signature, the comment and the source of a symbol"),
    "path": ("query", "the shortest chain of calls from one function to another"),
    "impact": ("impact", "the functions, units, targets and tests that a change affects"),
    "search": ("query", "the symbols whose names match a text, best first"),
    "outline": ("query", "the symbols that a file declares"),
    "includers": ("query", "the files that include a file"),
    "op": ("query", "an operator, from its Python function to its kernels"),
    "status": ("status", "what is indexed"),
    "check": ("check", "what does not parse, by cause, with the fix"),
    "doctor": ("doctor", "the tools found, and how to get the missing ones"),
    "deps": ("deps", "list, fetch, pack or unpack third-party sources"),
    "ide": ("ide", "set up VS Code, CLion or Neovim"),
    "lsp": ("lsp", "a language server for editors, from Python calls to kernels and back"),
    "mcp": ("mcp", "a server for coding agents, with the Model Context Protocol on stdio"),
    "debug": ("debug", "run Python, CUDA or TensorFlow under a debugger"),
    "export": ("transfer", "write the index to a file for another checkout, or as SCIP"),
    "import": ("transfer", "load an exported index, and parse only the files that differ"),
    "dump": ("dump", "every occurrence, as JSON Lines"),
    "clean": ("clean", "remove cindex's files, and restore the files that they replaced"),
    "completion": ("completion", "print a completion script for a shell"),
}
_EXAMPLES = """\
examples:
  cindex build --project paddle
  cindex def phi::DenseTensor
  cindex callers src/main.cc:12:5

`cindex COMMAND --help` describes a command.
Exit status: 0 done; 1 nothing found, or errors found; 2 could not do the job."""


def main(words: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments (default: `sys.argv`), and returns its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="surrogateescape")  # File names need not be UTF-8.
    if os.environ.get("CINDEX_TRACE"):
        import logging

        logging.basicConfig(level=logging.DEBUG, format="%(relativeCreated)7d ms  %(message)s")
    try:
        with _sigterm_and_gc_settings():
            status = _run_command(sys.argv[1:] if words is None else list(words))
            sys.stdout.flush()
    except CindexError as error:
        return _report_failure(str(error))
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:  # Python flushes stdout again on exit, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        path = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space, and run the command again."
        return _report_failure(f"{path}{error.strerror or error}.\n{advice}")
    return status


def run_as_program() -> int:
    """The entry point of the `cindex` program."""
    status = main()
    gc.freeze()  # Otherwise Python collects garbage as it exits, for a tenth of a query's time.
    return status


def create_parser(
    loaded_commands: Container[str], lists_all: bool = True
) -> argparse.ArgumentParser:
    """Imports only `loaded_commands`. Even to list the others for the help takes time."""
    parser = argparse.ArgumentParser(
        prog="cindex",
        description="Makes a C, C++ or CUDA checkout navigable without compiling it.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"cindex {__version__}")
    parser.add_argument(
        "-C", dest="checkout", metavar="DIR", help="the checkout (default: the nearest one)"
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        if name not in loaded_commands and not lists_all:
            continue
        command = commands.add_parser(name, help=summary, description=summary)
        if name in loaded_commands:
            module = import_module(f"{__name__}.{module_name}")
            command.set_defaults(run=module.run, command=name)
            module.add_arguments(command)
    return parser


def _run_command(argv: list[str]) -> int:
    # The command is the first argument that is a command's name and is not the directory of -C.
    names = [name for before, name in pairwise(["", *argv]) if name in COMMANDS and before != "-C"]
    try:
        starts_with_command = bool(names) and names[0] in argv[2 if argv[0] == "-C" else 0 :][:1]
        parser = create_parser(names[:1], lists_all=not starts_with_command)
        arguments = parser.parse_args(argv or ["--help"])
    except SystemExit as request:  # argparse has printed the help, the version or an error.
        return int(request.code or 0)
    status: int = arguments.run(arguments)
    return status


@contextmanager
def _sigterm_and_gc_settings() -> Iterator[None]:
    """During the block, SIGTERM acts as Ctrl-C, and garbage is collected less often."""
    with ExitStack() as restore:
        with suppress(ValueError):  # Off the main thread, `signal` raises, so nothing is changed.
            # None means a handler that was set in C, which Python could not restore.
            if signal.getsignal(signal.SIGTERM) is not None:
                old_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
                restore.callback(signal.signal, signal.SIGTERM, old_handler)
            restore.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(50_000)  # Each collection would visit a build's millions of objects.
        yield


def _report_failure(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2
