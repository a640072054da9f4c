"""Registers the tools with the SDK's server."""

import inspect
from collections.abc import Callable
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from cindex import __version__
from cindex.api import CindexError, Index
from cindex.servers.mcp.pages import as_valid_text, page
from cindex.servers.mcp.tools import QUERIES, REPORTS, Answer, Call
from cindex.workspace.checkout import Workspace

_Globs = Annotated[tuple[str, ...], Field(description="Globs of files, from the checkout's root")]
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
    annotations = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (*QUERIES, *REPORTS):
        server.add_tool(
            _handler(tool, checkout, configuration),
            tool.__name__.removesuffix("_"),
            description=" ".join((inspect.getdoc(tool) or "").split()),
            annotations=annotations,
            structured_output=False,  # It would repeat the text.
        )
    return server


def _handler(
    tool: Callable[..., Answer], checkout: Workspace, configuration: str | None
) -> Callable[..., str]:
    """A function with the tool's own parameters and the shared ones."""

    def handle(
        *,
        include: _Globs = (),
        exclude: _Globs = (),
        kind: Annotated[str, Field(description="Such as method, or class,struct")] = "",
        limit: int | None = None,
        offset: Annotated[int, Field(ge=0, description="The number of lines to skip")] = 0,
        **own: object,
    ) -> str:
        try:
            index = Index(checkout, configuration, is_confined=True)
            filtered = index.filtered(include=include, exclude=exclude, kind=kind or ())
            return page(*tool(Call(checkout, configuration, filtered, limit), **own), offset)
        except (CindexError, OSError) as error:  # The SDK hides the message of any but its own.
            raise ToolError(as_valid_text(str(error))) from error

    _, *own_parameters = inspect.signature(tool).parameters.values()
    *filters, offset, _ = inspect.signature(handle).parameters.values()
    shared = [*filters, offset] if tool in QUERIES else [offset]
    vars(handle)["__signature__"] = inspect.Signature([*own_parameters, *shared])
    handle.__name__ = tool.__name__
    return handle
