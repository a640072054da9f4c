"""Derives files for other tools from the index: clangd's shards, commands for headers, and SCIP."""
