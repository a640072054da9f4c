"""The command line: arguments in, text out. `main` is the one place that reports failures."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise

from cindex import __version__
from cindex.base.errors import CindexError

# Each command's module and summary. Only the one that runs is imported, so that queries start fast.
_COMMANDS = {
    "build": ("build", "write compile_commands.json and the index, or bring them up to date"),
    "watch": ("watch", "keep the database, the index and a running clangd fresh"),
    "def": ("query", "where a symbol is defined"),
    "decl": ("query", "where a symbol is declared"),
    "refs": ("query", "where a symbol is used"),
    "callers": ("query", "who calls a function"),
    "callees": ("query", "what a function calls"),
    "derived": ("query", "the classes derived from a class, or the overrides of a method"),
    "search": ("query", "symbols whose names are like a text, best first"),
    "outline": ("query", "the symbols that a file declares"),
    "includers": ("query", "the files that include a file"),
    "status": ("status", "what is indexed"),
    "check": ("check", "what does not parse, by cause, with the fix"),
    "doctor": ("doctor", "the tools found, and how to get the missing ones"),
    "deps": ("deps", "list, fetch, pack or unpack third-party sources"),
    "ide": ("ide", "set up VS Code, CLion or Neovim"),
    "debug": ("debug", "run Python, CUDA or TensorFlow under a debugger"),
    "export": ("transfer", "write the index to a file that another checkout can import"),
    "import": ("transfer", "take an exported index, and parse only what differs here"),
    "dump": ("dump", "every occurrence, as JSON Lines"),
    "clean": ("clean", "remove what cindex made, and put back what it set aside"),
}
_EXAMPLES = """\
examples:
  cindex build --project paddle
  cindex def phi::DenseTensor
  cindex callers src/main.cc:12:5

`cindex COMMAND --help` tells more.
Exit status: 0 done; 1 nothing found, or errors found; 2 could not do the job."""


def main(words: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as for Ctrl-C.
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="surrogateescape")  # File names need not be UTF-8.
    gc.set_threshold(50_000)  # A plan has millions of objects, which each collection would visit.
    if os.environ.get("CINDEX_TRACE"):
        import logging

        logging.basicConfig(level=logging.DEBUG, format="%(relativeCreated)7d ms  %(message)s")
    try:
        status = _run(sys.argv[1:] if words is None else list(words))
        sys.stdout.flush()
    except CindexError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        advice = "Check the path, its permissions and the free space, and run the command again."
        return _fail(f"{place}{error.strerror or error}.\n{advice}")
    return status


def _run(words: list[str]) -> int:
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
    chosen = next((w for last, w in pairwise(["", *words]) if w in _COMMANDS and last != "-C"), "")
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = import_module(f"{__name__}.{module_name}")
            command.set_defaults(run=module.run, command=name)
            module.add_arguments(command)
    arguments = parser.parse_args(words or ["--help"])
    status: int = arguments.run(arguments)
    return status


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2
