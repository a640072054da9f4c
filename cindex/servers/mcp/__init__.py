"""The server of `cindex mcp`, which gives coding agents the queries as MCP tools.

`tools` has a function for each tool, `pages` cuts their answers into pages, and `server` registers
them with the SDK.
"""
