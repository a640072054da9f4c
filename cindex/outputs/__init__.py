"""Derives files for other tools from the index: clangd's shards, and commands for headers."""
