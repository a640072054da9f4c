"""Turns the results of queries into text, for the command line and the MCP server.

`plain` writes one line for each result, and `grouped` the layout for a terminal. `reports` writes
the answers of `show`, `impact` and `status`, `pictures` graphs, and `json_objects` JSON.
"""
