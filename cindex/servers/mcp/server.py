"""Registers the tools with the SDK's server."""

import inspect
from collections.abc import Callable
from functools import wraps

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from cindex import __version__
from cindex.api import CindexError
from cindex.servers.mcp.pages import as_valid_text
from cindex.servers.mcp.tools import Tools
from cindex.workspace.checkout import Workspace

_INSTRUCTIONS = """\
Answers questions about this checkout's C, C++, CUDA and Python code from an index that clang built.
Unlike a text search, it tells overloads and namesakes apart, and finds virtual and implicit calls.
Ask by name: `Write`, `DB::Write`, `Slice::Slice(const char*)` or `paddle.add`.
A mark such as [virtual] or [possible] means that a result is not certain.
Lines that start with `Note:` say what an answer may lack, or that the index is out of date."""


def create_server(checkout: Workspace, configuration: str | None) -> MCPServer[None]:
    server = MCPServer[None](
        "cindex", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tools = Tools(checkout, configuration)
    annotations = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for name in (each for each in vars(Tools) if not each.startswith("_")):
        tool = getattr(tools, name)
        server.add_tool(
            _reporting_errors(tool),
            name.removesuffix("_"),
            description=" ".join((inspect.getdoc(tool) or "").split()),
            annotations=annotations,
            structured_output=False,  # It would repeat the text.
        )
    return server


def _reporting_errors(tool: Callable[..., str]) -> Callable[..., str]:
    """The SDK hides the message of any other exception than its own from the agent."""

    @wraps(tool)
    def call(**arguments: object) -> str:
        try:
            return tool(**arguments)
        except (CindexError, OSError) as error:
            raise ToolError(as_valid_text(str(error))) from error

    return call
