"""`cindex mcp`, driven by the client of the official SDK."""

import asyncio
import os
import re

from chains import indexed_project
from mcp import Client, StdioServerParameters
from support import CINDEX

from cindex.cli import COMMANDS

CALLS = {
    "def": ({"name": "Sync"}, "db/db.cc:9:5: function kv::Sync"),
    "decl": ({"name": "Slice(const char*)"}, "util/slice.h:6:3: constructor kv::Slice::Slice"),
    "refs": ({"name": "size_", "writes": True}, "util/slice.h:8:"),
    "callers": ({"name": "Odd", "depth": 2}, "[cycle]"),
    "callees": ({"name": "Put"}, "kv::DiskDB::Write [virtual]"),
    "derived": ({"name": "DiskDB"}, "kv::CachedDB"),
    "bases": ({"name": "DB"}, "kv::Named"),
    "members": ({"name": "Slice", "kind": "field"}, "int size_"),
    "outline": ({"file": "db.h"}, "[forward declaration]"),
    "includers": ({"file": "db/db.h", "include": ["tools"]}, "tools/main.cc:2:1:"),
    "search": ({"text": "cachdb"}, "kv::CachedDB"),
    "show": ({"name": "DB::Write"}, "| Writes one key."),
    "path": ({"start": "run", "end": "Append"}, "kv::DiskDB::Write [virtual]"),
    "impact": ({"changed": ["util/slice.h"]}, "2 units:\n  db/db.cc\n  tools/main.cc"),
    "op": ({"name": "relu"}, "Note: No operator, kernel or Python name is relu."),
    "check": ({}, "No unit has errors."),
    "status": ({}, "3 units: 3 clean"),
}


def converse(project, conversation):
    """The server starts in another directory, and finds no program that it could run."""

    async def run():
        arguments = [*CINDEX[1:], "-C", str(project.root), "mcp"]
        environment = {**os.environ, "PATH": ""}
        server = StdioServerParameters(command=CINDEX[0], args=arguments, env=environment, cwd="/")
        async with Client(server) as client:

            async def call(tool, is_error=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == is_error, result
                return result.content[0].text

            await conversation(client, call)

    asyncio.run(run())


def test_every_tool_answers(kv):
    async def conversation(client, call):
        tools = (await client.list_tools()).tools
        assert {each.name for each in tools} == set(CALLS) <= set(COMMANDS)
        assert all(each.annotations.read_only_hint and each.description for each in tools)
        for tool, (arguments, expected) in CALLS.items():
            assert expected in await call(tool, **arguments), tool
        assert "cut at 1 " in await call("refs", name="Sync", limit=1, kind="function")
        assert "Did you mean kv::Sync" in await call("def", name="Synk")
        assert "There is no file" in await call("outline", is_error=True, file="absent.h")
        await call("callers", is_error=True, name="Sync", depth=0)
        # A library's symbols are in the index, but its files are not read.
        library = await call("show", name="::pause")
        assert "unistd.h" in library and "extern" not in library
        position = library.partition(": ")[0]
        assert "outside the checkout" in await call("def", is_error=True, name=position)

    converse(kv, conversation)


def test_pages_have_every_line_and_each_says_that_the_index_is_stale(tmp_path_factory):
    calls = "".join(f"int f{n}() {{ return target(); }}\n" for n in range(150))
    project = indexed_project(
        tmp_path_factory, f"//- a.cc\nint target();\n{calls}//- b.cc\nint b = ;"
    )
    project.run("build", "--clangd", "none")
    project.write("//- b.cc\nint b;\n")

    async def conversation(_, call):
        first = await call("callers", name="target")
        assert "[Lines 1-100 of 150. For more, pass offset=100.]" in first
        second = await call("callers", name="target", offset=100)
        assert re.findall(r": (f\d+):", first + second) == [f"f{n}" for n in range(150)]
        for answer in (first, second, await call("status")):
            assert "Note: b.cc has changed since the last build." in answer
        assert "1 unit: expected expression (b.cc)" in await call("check")

    converse(project, conversation)
