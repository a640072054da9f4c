"""The command `cindex mcp`, which a coding agent starts as a server on stdio."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace

from cindex.cli.checkout import find_workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Have the agent run `cindex -C CHECKOUT mcp`. docs/agents.md has examples."
    parser.add_argument("--config", metavar="NAME", help="only the results of this configuration")


def run(arguments: Namespace) -> int:
    # Imported here, because `cindex completion` loads every command and the SDK is slow to load.
    from cindex.servers.mcp.server import create_server

    workspace = find_workspace(arguments)
    os.chdir(workspace.root)  # An agent's paths start there, wherever it has started the server.
    if sys.stdin.isatty():
        print(
            "Waiting for MCP requests. A coding agent should start this command.", file=sys.stderr
        )
    # After KeyboardInterrupt, the SDK would wait for more input. There is nothing to clean up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    create_server(workspace, arguments.config).run("stdio")
    return 0
