"""The command `cindex lsp`, which an editor starts as a language server on stdio."""

import os
import signal
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from cindex.cli.checkout import find_workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "`cindex ide nvim` and `cindex ide vscode` make the editor start this server."
    parser.add_argument("--config", metavar="NAME", help="only the results of this configuration")
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # Some clients add it.


def run(arguments: Namespace) -> int:
    # Imported here, because `cindex completion` loads every command and pygls is slow to load.
    from cindex.servers.lsp.server import OperatorServer

    server = OperatorServer(find_workspace(arguments), arguments.config)
    if sys.stdin.isatty():
        print("Waiting for LSP requests. To set up an editor, run `cindex ide`.", file=sys.stderr)
    # After KeyboardInterrupt, pygls would wait for more input. The server has nothing to clean up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # pygls closes its output on exit, and `main` still flushes stdout, so pygls gets a duplicate.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as output:
        server.start_io(stdout=output)
    return 0
